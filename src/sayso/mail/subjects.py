"""The prefixes that clients put before the subject of a reply or a forward."""

import re

from sayso.mail.message import Headers
from sayso.mail.quoting import client_words as words

# Gateways and lists put tags such as "[EXTERNAL]" first.
_TAGS = r"(?:(?:\[[^\]:]{1,40}\]|\*{2,3}\w{1,20}\*{2,3}|EXT(?:ERNAL|ERN)?:) ?){0,3}\[?"
_COLON = r"(?:\[\d+\]|\(\d+\))?\.? ?[:：]"
REPLY = re.compile(_TAGS + words.REPLY_PREFIX + _COLON, re.IGNORECASE)
_FORWARD = re.compile(_TAGS + words.FORWARD_PREFIX + _COLON, re.IGNORECASE)
DOUBTFUL_FORWARD = re.compile(_TAGS + words.DOUBTFUL_FORWARD_PREFIX + _COLON, re.IGNORECASE)
# "Ref: 1042" is a reference that the sender typed, not a prefix.
_PILE = re.compile(
    rf"(?:(?:\[[^\]]{{1,40}}\] ?){{0,3}}(?!R[eé]f\b){words.REPLY_PREFIX}{_COLON} ?)+", re.IGNORECASE
)


def is_reply(headers: Headers) -> bool:
    return bool(headers.in_reply_to or headers.references or REPLY.match(headers.subject))


def bare_subject(subject: str) -> str:
    """Without the "Re:" of any language, so that a mail and its replies share it."""
    start = 0
    while prefix := REPLY.match(subject, start):
        start = prefix.end() + subject.startswith(" ", prefix.end())
    return subject[start:].casefold()


def without_reply_prefixes(subject: str) -> str:
    """For the subject of a reply. Tags stay, since a help desk finds its ticket by one."""
    pile = _PILE.match(subject)
    end = pile.end() if pile else 0
    tags = dict.fromkeys(re.findall(r"(?<!\w)\[[^\]]*\]", subject[:end]))
    return " ".join([*tags, subject[end:]]).strip()


def has_forward_prefix(subject: str) -> bool:
    return bool(_FORWARD.match(subject))
