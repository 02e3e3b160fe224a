"""Whether a mail answers an earlier one, or passes one on."""

import re

from sayso.mail.message import Headers
from sayso.mail.mime import Part
from sayso.mail.quoting import client_words as words
from sayso.mail.quoting.lines import OpeningKind
from sayso.mail.text import Text

# Gateways and lists put tags such as "[EXTERNAL]" first.
_TAGS = r"(?:(?:\[[^\]:]{1,40}\]|\*{2,3}\w{1,20}\*{2,3}|EXT(?:ERNAL|ERN)?:) ?){0,3}\[?"
_COLON = r"(?:\[\d+\]|\(\d+\))?\.? ?[:：]"
_REPLY = re.compile(_TAGS + words.REPLY_PREFIX + _COLON, re.IGNORECASE)
_FORWARD = re.compile(_TAGS + words.FORWARD_PREFIX + _COLON, re.IGNORECASE)
_DOUBTFUL_FORWARD = re.compile(_TAGS + words.DOUBTFUL_FORWARD_PREFIX + _COLON, re.IGNORECASE)
_FINNISH_QUOTE = re.compile(r"Lähettäjä:|\bkirjoitti\b")


def is_reply(headers: Headers) -> bool:
    return bool(headers.in_reply_to or headers.references or _REPLY.match(headers.subject))


def bare_subject(subject: str) -> str:
    """Without the "Re:" of any language, so that a mail and its replies share it."""
    start = 0
    while prefix := _REPLY.match(subject, start):
        start = prefix.end() + subject.startswith(" ", prefix.end())
    return subject[start:].casefold()


def is_forward(headers: Headers, text: Text, files: list[Part]) -> bool:
    subject = headers.subject
    if _FORWARD.match(subject) or OpeningKind.FORWARD in text.openings or any(map(_is_mail, files)):
        return True
    if subject.lower().endswith("(fwd)") and not _REPLY.match(subject):
        return True
    if text.openings and _DOUBTFUL_FORWARD.match(subject):
        return not (subject.upper().startswith("VS") and _FINNISH_QUOTE.search(text.full))
    # Outlook opens a forward as it opens a reply, and people edit the subject.
    return OpeningKind.HEADER_BLOCK in text.openings and not is_reply(headers)


def _is_mail(part: Part) -> bool:
    is_enclosed = part.content_type in ("message/rfc822", "message/global")
    return is_enclosed or part.filename.lower().endswith((".eml", ".msg"))
