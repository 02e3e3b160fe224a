"""Writes an approved message as standard MIME."""

import re
from dataclasses import dataclass
from datetime import datetime
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr

from sayso.mail.addresses import domain_of
from sayso.mail.subjects import without_reply_prefixes

APPROVAL_HEADER = "X-Sayso-Approval"
MAX_REFERENCES = 20

# Headers are folded here and left alone: the library would turn a long message id into
# encoded words, which breaks threading, and would decode "=?...?=" typed into a subject.
_POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit")
_PLAIN_HEADER_TEXT = re.compile(r"(?!.*=\?)[!-~](?:[ -~]{0,900}[!-~])?")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")


@dataclass(frozen=True)
class File:
    filename: str
    content_type: str
    content: bytes


@dataclass(frozen=True)
class Letter:
    """Everything that goes into one outgoing mail."""

    approval_id: str
    date: datetime
    from_address: str
    from_name: str
    to: str
    bcc: tuple[str, ...]
    subject: str
    text: str
    in_reply_to: str | None
    references: tuple[str, ...]
    files: tuple[File, ...]
    cc: tuple[str, ...] = ()

    @property
    def message_id(self) -> str:
        """The Message-ID. It follows from the approval, so it is known even after a crash."""
        return f"<{self.approval_id}@{domain_of(self.from_address)}>"

    @property
    def recipients(self) -> tuple[str, ...]:
        """Everyone on the envelope, once each."""
        return tuple(dict.fromkeys((self.to, *self.cc, *self.bcc)))


def compose(letter: Letter) -> bytes:
    """Write the mail as seven-bit bytes with CRLF line ends. Bcc is left to the envelope."""
    message = EmailMessage(_POLICY)
    message.set_content(letter.text, charset="utf-8", cte="quoted-printable")
    for file in letter.files:
        maintype, _, subtype = file.content_type.partition("/")
        message.add_attachment(file.content, maintype, subtype, filename=file.filename)
    headers = {
        "From": _mailbox(letter.from_name, letter.from_address),
        "To": letter.to,
        "Cc": ",\n ".join(letter.cc),
        "Subject": _header_text(letter.subject, "Subject"),
        "Date": format_datetime(letter.date),
        "Message-ID": letter.message_id,
        "In-Reply-To": letter.in_reply_to,
        "References": "\n ".join(letter.references),
        APPROVAL_HEADER: letter.approval_id,
    }
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    return message.as_bytes()


def reply_subject(subject: str) -> str:
    """The subject of a reply, with one "Re:" in place of the prefixes of any language."""
    reply = f"Re: {without_reply_prefixes(subject)}".strip()
    return subject if subject.lower() == reply.lower() else reply


def is_message_id(text: str) -> bool:
    return _MESSAGE_ID.fullmatch(text) is not None


def reply_references(
    message_id: str | None, references: tuple[str, ...], in_reply_to: tuple[str, ...]
) -> tuple[str, ...]:
    """The References of a reply (RFC 5322 §3.6.4). A long chain keeps its root and its end."""
    ancestors = references or (in_reply_to if len(in_reply_to) == 1 else ())
    links = (*(link for link in ancestors if link != message_id), message_id or "")
    chain = tuple(dict.fromkeys(filter(is_message_id, links)))
    return chain if len(chain) <= MAX_REFERENCES else (chain[0], *chain[1 - MAX_REFERENCES :])


def _mailbox(name: str, address: str) -> str:
    if not name or _PLAIN_HEADER_TEXT.fullmatch(name):
        return formataddr((name, address))
    return f"{_header_text(name, 'From')}\n <{address}>"


def _header_text(text: str, name: str) -> str:
    if not text or _PLAIN_HEADER_TEXT.fullmatch(text):
        return text
    return Header(text, "utf-8", header_name=name).encode()
