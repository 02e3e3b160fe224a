"""Reading and writing mail. Pure: no network, no database, no clock.

`parse` leads a mail through `mime`, `body`, `text` and `robots` to a `message.Mail`.
`compose` writes one.
"""
