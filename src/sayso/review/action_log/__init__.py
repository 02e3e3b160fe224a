"""The audit log as reviewers read it: on a page, and as a file for a spreadsheet."""
