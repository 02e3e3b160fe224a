"""Opens each account's drafter, and holds the one for mail, which needs the stored threads."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Annotated

import structlog
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from sqlalchemy import select

from sayso import plugins
from sayso.channels.channel import (
    Ask,
    Context,
    Details,
    Drafter,
    Fields,
    FormField,
    Prepared,
    changed_values,
    message_field,
)
from sayso.channels.opening import open_browser
from sayso.channels.search import Query
from sayso.config.sources import MailboxSettings
from sayso.errors import SaysoError
from sayso.gate import mail_draft
from sayso.gate.draft import MAX_SUBJECT, Draft
from sayso.gate.refusal import malformed
from sayso.inbox import stored
from sayso.log import describe
from sayso.mail import compose
from sayso.mail.addresses import deliverable_address
from sayso.mail.codes import Secrets
from sayso.mail.headers import read_headers
from sayso.mail.message import Headers, UnreadableMail
from sayso.mail.parse import parse_mail
from sayso.store.tables import messages
from sayso.text import one_line, unix_newlines

MAX_COPIES = 50

_MOST_CANDIDATES = 5  # A provider may match a part of the id.
_QUOTED_NAME = re.compile(r'"[^"]{0,200}" ?<')  # It may hold a comma.

Address = Annotated[str, AfterValidator(deliverable_address)]
Addresses = Annotated[
    tuple[Address, ...],
    Field(max_length=MAX_COPIES),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]

log = structlog.get_logger()


def _message_id(text: str) -> str:
    bracketed = f"<{text.strip().strip('<>')}>"
    if not compose.is_message_id(bracketed):
        raise ValueError("write a Message-ID, such as <1234@example.com>")
    return bracketed


MessageId = Annotated[str, AfterValidator(_message_id)]


@dataclass(frozen=True)
class Parent:
    """The mail that a draft answers."""

    headers: Headers
    text: str
    thread_id: str | None  # The provider's own.

    @property
    def reply_subject(self) -> str:
        """The reply's subject. A one-time code is hidden, since the agent sees its draft."""
        subject = self.headers.subject
        return compose.reply_subject(one_line(Secrets(subject, self.text).hide(subject)))

    @property
    def reply_references(self) -> tuple[str, ...]:
        headers = self.headers
        ancestors = headers.references or headers.in_reply_to[:1]
        return compose.reply_references(headers.message_id, ancestors, ())


class MailDetails(Details):
    cc: Addresses = ()
    bcc: Addresses = ()
    from_address: Address | None = Field(default=None, description="One of the mailbox's aliases")
    in_reply_to: MessageId | None = Field(
        default=None, description="The Message-ID that it answers"
    )
    references: tuple[MessageId, ...] = Field(default=(), max_length=100)
    thread_id: str | None = Field(default=None, pattern=r"^[!-~]{1,200}$", description="Gmail's")


class MailDrafter:
    """Turns what an agent asks for into a draft of the `email` channel."""

    details: type[BaseModel] = MailDetails

    def __init__(self, mailbox: MailboxSettings, context: Context) -> None:
        self._mailbox = mailbox
        self._context = context

    def prepare(self, ask: Ask) -> Prepared:
        asked = ask.parsed(MailDetails)
        from_address = (asked.from_address or self._mailbox.address).lower()
        if from_address not in (self._mailbox.address, *self._mailbox.aliases):
            problem = "The mailbox may not send from this address."
            raise malformed("details.from_address", "not_an_alias", problem, "Leave it out.")
        thread, subject, thread_key = self._thread(ask, asked)
        draft = mail_draft.new_draft(
            ask.account,
            self._mailbox,
            to=ask.recipient_id,
            subject=subject,
            text=ask.text,
            attachments=ask.attachments,
            details=thread.model_copy(
                update={"from_address": from_address, "cc": asked.cc, "bcc": asked.bcc}
            ),
        )
        return Prepared(draft, draft.recipient_id, thread_key or mail_draft.new_thread_key(draft))

    def with_text(self, draft: Draft, text: str) -> Draft:
        return replace(draft, message_text=unix_newlines(text))

    def form(self, draft: Draft) -> tuple[FormField, ...]:
        details = mail_draft.EmailDetails.model_validate(draft.details)
        return (
            FormField("to", "To", draft.recipient_id),
            FormField("cc", "Cc", ", ".join(details.cc)),
            FormField("bcc", "Bcc", ", ".join(details.bcc)),
            FormField("subject", "Subject", draft.subject),
            message_field(draft),
        )

    def with_fields(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        typed = changed_values(self.form(draft), values)
        to = _typed_addresses("to", typed["to"]) if "to" in typed else (draft.recipient_id,)
        if len(to) != 1:
            problem, fix = "To takes exactly one address.", "Put any others under Cc."
            raise malformed("to", "invalid_address", problem, fix)
        copies = {key: _typed_addresses(key, typed[key]) for key in ("cc", "bcc") if key in typed}
        edited = mail_draft.new_draft(
            draft.account,
            self._mailbox,
            to=to[0],
            subject=typed.get("subject", draft.subject),
            text="",
            attachments=draft.attachments,
            details=mail_draft.EmailDetails.model_validate({**draft.details, **copies}),
        )
        # As typed, with no signature added.
        return self.with_text(edited, typed.get("message_text", draft.message_text))

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        bcc = [each for each in draft.details.get("bcc", ()) if each != self._mailbox.address]
        return tuple(
            each.lower() for each in (draft.recipient_id, *draft.details.get("cc", ()), *bcc)
        )

    def envelope(self, draft: Draft) -> Fields:
        details = mail_draft.EmailDetails.model_validate(draft.details)
        name = f" ({details.from_name})" if details.from_name else ""
        return (
            ("From", f"{details.from_address}{name}"),
            ("To", draft.recipient_id),
            ("Cc", ", ".join(details.cc)),
            ("Bcc", ", ".join(details.bcc)),
            ("Subject", draft.subject or "(none)"),
            ("Thread", f"Answers {details.in_reply_to}" if details.in_reply_to else "A new one"),
            ("References", "" if len(details.references) < 2 else " ".join(details.references)),
            ("Thread id", details.thread_id or ""),
        )

    def _thread(
        self, ask: Ask, asked: MailDetails
    ) -> tuple[mail_draft.EmailDetails, str, str | None]:
        """Return the threading fields, the subject and the thread's key, from the answered mail."""
        parent_id = asked.in_reply_to
        if parent_id is None:
            if asked.references or asked.thread_id:
                problem = "A mail joins a thread by answering one of its messages."
                raise malformed(
                    "details.in_reply_to", "required_field_missing", problem, "Send it too."
                )
            return mail_draft.EmailDetails(), ask.subject, None
        has_subject = bool(ask.subject.strip())
        parent, key = _stored_parent(self._context, ask.account, parent_id)
        if parent is None and not (has_subject and asked.references):
            parent = self._look_up(ask.account, parent_id, has_subject=has_subject)
        if parent:
            chain, subject = parent.reply_references, parent.reply_subject[:MAX_SUBJECT]
        else:
            chain = compose.reply_references(parent_id, asked.references, ())
            subject = compose.reply_subject("")
        thread_id = (parent and parent.thread_id) or asked.thread_id
        thread = mail_draft.EmailDetails(
            in_reply_to=parent_id, references=chain, thread_id=thread_id
        )
        return thread, ask.subject if has_subject else subject, key

    def _look_up(self, account: str, message_id: str, *, has_subject: bool) -> Parent | None:
        """Ask the mailbox for the answered mail. A reply with its own subject can do without it."""
        try:
            return _fetched_parent(self._context, account, message_id)
        except SaysoError as error:
            log.warning(f"The answered mail could not be looked up. {describe(error)}")
        if has_subject:
            return None
        problem = "The mailbox cannot be read just now, to take the subject from the answered mail."
        fix = "Try again later, or give a subject."
        raise malformed("subject", "required_field_missing", problem, fix)


def open_drafters(context: Context) -> dict[str, Drafter]:
    """Return each account's drafter, by the account's name."""
    drafters: dict[str, Drafter] = {
        name: MailDrafter(mailbox, context) for name, mailbox in context.config.mailboxes.items()
    }
    for name, account in context.config.accounts.items():
        module = plugins.load(plugins.CHANNELS, account.kind, "draft")
        drafters[name] = module.Drafter(account, context)
    return drafters


def _typed_addresses(field: str, text: str) -> tuple[str, ...]:
    """Read addresses as people list them: with any separator, and with or without names."""
    addresses = []
    for entry in re.split(r"[,;\n]", _QUOTED_NAME.sub("<", text)):
        named = re.fullmatch(r"[^<>@]*<([^<>]*)>\s*", entry)
        for each in [named[1].strip()] if named else entry.split():
            try:
                addresses.append(deliverable_address(each))
            except ValueError as error:
                problem = f"'{each[:100]}' under {field.capitalize()} is no mail address."
                fix = f"{str(error).capitalize()}."
                raise malformed(field, "invalid_address", problem, fix) from None
    if len(addresses) > MAX_COPIES:
        problem = f"{field.capitalize()} has more than {MAX_COPIES} addresses."
        raise malformed(field, "invalid_value", problem, "Remove some.")
    return tuple(dict.fromkeys(addresses))


def _stored_parent(
    context: Context, mailbox: str, message_id: str
) -> tuple[Parent | None, str | None]:
    """Return the answered mail as it is stored, unless it is erased, and the key of its thread."""
    query = select(messages).filter_by(message_id=message_id, mailbox=mailbox).limit(1)
    with context.database.read() as connection:
        if (row := connection.execute(query).first()) is None:
            return None, None
        mail = stored.parsed_mail_of(connection, row.seq).mail
    parent = Parent(mail.headers, mail.full_text, row.provider_thread_id)
    return parent if mail.headers.message_id == message_id else None, row.thread_key


def _fetched_parent(context: Context, mailbox: str, message_id: str) -> Parent | None:
    """Search the mailbox for the answered mail. The mailbox's errors are passed on."""
    with closing(open_browser(context, mailbox)) as browser:
        for each in browser.search(Query(message_id=message_id, limit=_MOST_CANDIDATES)).ids:
            message = browser.read(each)
            if message and (headers := read_headers(message.raw)).message_id == message_id:
                return Parent(headers, _text_of(message.raw), message.thread_id)
    return None


def _text_of(raw: bytes) -> str:
    try:
        return parse_mail(raw).full_text
    except UnreadableMail:
        return ""
