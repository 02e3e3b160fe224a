"""Talking to other systems: the one HTTP client, and OAuth.

`http` is the client. `api` adds a signed-in user to it, for Google's and Microsoft's APIs. `oauth`
gets and keeps the tokens.
"""
