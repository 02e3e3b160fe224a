"""Turns raw bytes into a `Mail`: its headers, its text, its files, and who or what wrote it."""

import re
from dataclasses import dataclass

from sayso.mail.addresses import domain_of, is_public
from sayso.mail.automated import (
    Automated,
    detect_automated,
    has_list_headers,
    is_sent_by_a_program,
    marked_auto_reply,
)
from sayso.mail.body import Body, File, read_body, real_files
from sayso.mail.bounces import read_bounce
from sayso.mail.forms import is_known_form, looks_like_a_form, shows_its_reply_address
from sayso.mail.headers import (
    as_sent_to_group,
    headers_from,
    is_from_own_group,
    read_authentication,
    split_subject,
)
from sayso.mail.message import Bounce, Headers, Mail, MailboxContext, UnreadableMail
from sayso.mail.mime import Part, is_damaged, read_parts
from sayso.mail.quoting.insertions import EarlierMessages, lines_missing_from, words_of
from sayso.mail.quoting.openings import OpeningKind
from sayso.mail.quoting.reply_text import Parties, ReplyText, extract_reply_text, tidy
from sayso.mail.subjects import DOUBTFUL_FORWARD, REPLY, has_forward_prefix, is_reply

_LONGEST_STUB = 400
# "Your mail program cannot show HTML."
_STUB = re.compile(
    r"^(?=.*\b(?:html|browser|navigateur|navegador)\b)"
    r"(?=.*(?:view|support|enabl|display|anzeig|ansehen|unterstütz|affich|visuali|weergeven))",
    re.IGNORECASE | re.DOTALL,
)

_FINNISH_QUOTE = re.compile(r"Lähettäjä:|\bkirjoitti\b")

_NO_CONTEXT = MailboxContext()


def parse_mail(raw: bytes, context: MailboxContext = _NO_CONTEXT) -> Mail:
    """Read a whole mail, or raise `UnreadableMail`. The text is never cut short."""
    try:
        return _read(read_parts(raw), context)
    except (ValueError, TypeError, LookupError, RuntimeError) as error:
        # What the mail and CSS parsers raise on some malformed parameters, charsets and values.
        raise UnreadableMail("It is malformed.") from error


def read_files(raw: bytes) -> list[File]:
    """Return the attachments of a mail that `parse_mail` has read, with their content."""
    return real_files(read_body(read_parts(raw)))


def _read(root: Part, context: MailboxContext) -> Mail:
    headers = as_received = headers_from(root)
    if is_from_own_group(root, context):
        headers = as_sent_to_group(headers, root, context)
    # The server's verdict is on the From that it saw, not on one that we recovered.
    checked_sender = headers.sender.address if headers.sender == as_received.sender else ""

    body = read_body(root)
    if overflow := split_subject(root)[1]:  # It may hold a request, so it is read as text.
        body.plain.insert(0, overflow)
        body.rich.insert(0, overflow)
    is_form = is_known_form(headers, context)
    text = _read_text(body, headers, context, is_form=is_form)
    forwarded = _is_forward(headers, text, body.files)
    bounce = None if is_form else read_bounce(root, headers, text.own, forwarded=forwarded)
    # A form builder adds list headers too, but shows its visitor's address.
    is_generated = is_sent_by_a_program(root, headers) and (
        not has_list_headers(root) or shows_its_reply_address(headers, text.full)
    )
    if not (is_form or bounce) and looks_like_a_form(
        headers, text.full, context, is_automated=is_generated
    ):
        is_form, text = True, _read_text(body, headers, context, is_form=True)
        forwarded = _is_forward(headers, text, body.files)
    if bounce:
        automated: Automated | None = Automated(_describe_bounce(bounce))
    elif is_form:
        automated = Automated(sign) if (sign := marked_auto_reply(root)) else None
    else:
        automated = detect_automated(root, headers, text.own, context)
    return Mail(
        headers=headers,
        text=text.own,
        full_text=text.full,
        hidden_text=text.hidden,
        attachments=tuple(attachment for attachment, _ in real_files(body)),
        robot=automated.sign if automated else None,
        bounce=bounce,
        forwarded=forwarded and not bounce,
        authentication=read_authentication(root, checked_sender, context),
        action_needed=automated.action_needed if automated else None,
        is_damaged=is_damaged(root),
        is_form=is_form and not automated,
    )


@dataclass(frozen=True)
class _Text:
    """A mail's text: what the sender typed, all that is shown, and what styling hides."""

    own: str
    full: str
    hidden: str
    openings: tuple[OpeningKind, ...]


def _read_text(body: Body, headers: Headers, context: MailboxContext, *, is_form: bool) -> _Text:
    """Make one text of the plain and HTML alternatives, keeping all that either says."""
    parties = _parties(headers, context)

    def own(texts: list[str]) -> ReplyText:
        if is_form:  # Forms print "From:" and "Subject:" above the customer's words.
            return ReplyText(_joined(texts), ())
        earlier = EarlierMessages(context.earlier_texts)
        # Each part alone, so that history in one does not swallow the words in the next.
        parts = [
            extract_reply_text(text, earlier, parties, is_reply=is_reply(headers)) for text in texts
        ]
        openings = tuple(kind for part in parts for kind in part.openings)
        return ReplyText(_joined([part.text for part in parts]), openings)

    plain, rich, hidden = _joined(body.plain), _joined(body.rich), "\n".join(body.hidden)
    rich_own = own(body.rich)
    if plain == rich or _is_stub(plain, rich) or _repeats_hidden_text(plain, rich, hidden):
        return _Text(rich_own.text, rich, hidden, rich_own.openings)
    plain_own = own(body.plain)
    only_in_rich = "\n".join(lines_missing_from(plain, rich_own.text))
    return _Text(
        own=_joined([plain_own.text, only_in_rich]),
        full=_joined([plain, "\n".join(lines_missing_from(plain, rich))]),
        hidden=hidden,
        openings=plain_own.openings or rich_own.openings,
    )


def _parties(headers: Headers, context: MailboxContext) -> Parties:
    own = context.own_addresses
    domains = (f"@{domain}" for domain in map(domain_of, own) if not is_public(domain))
    names = (each.name for each in headers.to if context.owns(each.address))
    sender = (headers.sender.address, headers.sender.name)
    return Parties(
        sender=tuple(each.lower() for each in sender if each),
        business=tuple(each.lower() for each in (*own, *domains, *names) if each),
    )


def _joined(texts: list[str]) -> str:
    return tidy("\n\n".join(texts))


def _is_stub(plain: str, rich: str) -> bool:
    """Whether the plain part only says that the reader needs an HTML client."""
    if len(plain) > _LONGEST_STUB or not _STUB.match(plain):
        return False
    return bool(lines_missing_from(rich, plain))


def _repeats_hidden_text(plain: str, rich: str, hidden: str) -> bool:
    """Whether the plain part holds the HTML's hidden words, as a generated one does."""
    if not hidden:
        return False
    only_hidden = set(words_of(hidden)) - set(words_of(rich))
    return bool(only_hidden) and len(only_hidden & set(words_of(plain))) * 2 > len(only_hidden)


def _is_forward(headers: Headers, text: _Text, files: list[Part]) -> bool:
    """Whether the mail passes another one on."""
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


def _describe_bounce(bounce: Bounce) -> str:
    if bounce.failed:
        return "It is a notice that a mail could not be delivered."
    return "It is a delivery notice that reports no failure."
