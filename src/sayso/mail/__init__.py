"""Reading and writing mail, with no network, database or clock.

Start at `parse`, which turns raw bytes into a `message.Mail`. `compose` writes a mail.
"""
