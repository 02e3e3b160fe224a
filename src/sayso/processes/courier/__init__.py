"""The courier: stores incoming mail, and alone holds what it takes to send."""
