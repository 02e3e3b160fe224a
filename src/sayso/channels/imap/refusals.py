"""Tells apart why a mail server turned a sign-in down. Its own words are never passed on."""

import re

from sayso.channels.imap import Endpoint, Settings, SignInRefused
from sayso.channels.mailbox import MailboxDown, SignInFailed
from sayso.channels.oauth.app import Purpose

_TOO_MANY = re.compile(
    r"(too many|max(imum)?)\b.{0,40}\b(connections|sessions|clients)|connection limit", re.I
)
_PASSING = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]", re.I)  # RFC 5530.


def connection_limit(endpoint: Endpoint, words: str) -> MailboxDown | None:
    if not _TOO_MANY.search(words):
        return None
    fix = "Close other mail programs that use the account, or have the limit raised."
    return MailboxDown(f"{endpoint} is at its limit of connections. {fix}")


def refusal(
    endpoint: Endpoint,
    settings: Settings,
    purpose: Purpose,
    words: str,
    *,
    is_passing: bool = False,
) -> MailboxDown:
    if limit := connection_limit(endpoint, words):
        return limit
    if is_passing or _PASSING.search(words):
        fix = "If this goes on, ask your mail host."
        return SignInFailed(f"{endpoint} cannot take a sign-in just now. {fix}")
    return SignInRefused(endpoint, settings, purpose)
