"""The providers through which messages come and go, one folder each.

    mailboxes   gmail/ imap/ maildir/ outlook/                  contract: mailbox.py, search.py
    channels    calendar/ endpoint/ github/ mcp/ shopify/       contract: channel.py
                slack/ telegram/ woocommerce/

A folder's `__init__.py` holds its `Settings`. Only the courier imports its `send.py`. The other
modules here are what several providers share.
"""
