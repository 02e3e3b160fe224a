"""One folder per provider, with its `Settings`. Only the courier imports a `send.py`.

    mailboxes   gmail/ imap/ maildir/ outlook/                  contract: mailbox.py, search.py
    channels    calendar/ endpoint/ github/ slack/ telegram/    contract: channel.py

The other modules are what several of them share.
"""
