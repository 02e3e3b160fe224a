"""Review in a chat: all that Telegram and Slack share.

A `bot` has two halves, which meet only in the database: `hearing` carries out what reviewers press
and type, and `telling` decides what each chat is shown. The modules here are what both rely on.
"""
