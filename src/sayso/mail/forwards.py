"""Whether a mail passes another one on."""

import re

from sayso.mail.message import Headers
from sayso.mail.mime import Part
from sayso.mail.quoting.lines import OpeningKind
from sayso.mail.subjects import DOUBTFUL_FORWARD, REPLY, has_forward_prefix, is_reply
from sayso.mail.text import Text

_FINNISH_QUOTE = re.compile(r"Lähettäjä:|\bkirjoitti\b")


def is_forward(headers: Headers, text: Text, files: list[Part]) -> bool:
    subject = headers.subject
    if (
        has_forward_prefix(subject)
        or OpeningKind.FORWARD in text.openings
        or any(map(_is_mail, files))
    ):
        return True
    if subject.lower().endswith("(fwd)") and not REPLY.match(subject):
        return True
    if text.openings and DOUBTFUL_FORWARD.match(subject):
        return not (subject.upper().startswith("VS") and _FINNISH_QUOTE.search(text.full))
    # Outlook opens a forward as it opens a reply, and people edit the subject.
    return OpeningKind.HEADER_BLOCK in text.openings and not is_reply(headers)


def _is_mail(part: Part) -> bool:
    is_enclosed = part.content_type in ("message/rfc822", "message/global")
    return is_enclosed or part.filename.lower().endswith((".eml", ".msg"))
