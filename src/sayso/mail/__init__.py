"""Reading and writing mail. Pure: no network, no database, no clock.

`parse` leads a mail through `fields`, `mime`, `body` and `text` to a `message.Mail`.
`compose` writes one.
"""
