"""The `email` channel's drafter. It stands here since it looks into the stored threads."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import structlog
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from sayso.channels import email
from sayso.channels.channel import Ask, Details, Fields, Prepared
from sayso.config.sources import MailboxSettings
from sayso.errors import SaysoError
from sayso.gate.draft import MAX_SUBJECT, Draft
from sayso.gate.refusal import malformed
from sayso.mail import compose
from sayso.mail.recipient import deliverable_address
from sayso.outbound import parents
from sayso.outbound.parents import Parent
from sayso.runtime.log import describe
from sayso.text import unix_newlines

if TYPE_CHECKING:
    from sayso.core import Core

MAX_COPIES = 50

log = structlog.get_logger()


def _message_id(text: str) -> str:
    bracketed = f"<{text.strip().strip('<>')}>"
    if not compose.is_message_id(bracketed):
        raise ValueError("write a Message-ID, such as <1234@example.com>")
    return bracketed


Address = Annotated[str, AfterValidator(deliverable_address)]
Addresses = Annotated[
    tuple[Address, ...],
    Field(max_length=MAX_COPIES),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
MessageId = Annotated[str, AfterValidator(_message_id)]


class MailDetails(Details):
    cc: Addresses = ()
    bcc: Addresses = ()
    from_address: Address | None = Field(default=None, description="One of the mailbox's aliases")
    in_reply_to: MessageId | None = Field(
        default=None, description="The Message-ID that it answers"
    )
    references: tuple[MessageId, ...] = Field(default=(), max_length=100)
    thread_id: str | None = Field(default=None, pattern=r"^[!-~]{1,200}$", description="Gmail's")


class Drafter:
    details: type[BaseModel] = MailDetails

    def __init__(self, mailbox: MailboxSettings, core: "Core") -> None:
        self._mailbox = mailbox
        self._core = core

    def prepare(self, ask: Ask) -> Prepared:
        asked = ask.parsed(MailDetails)
        from_address = (asked.from_address or self._mailbox.address).lower()
        if from_address not in (self._mailbox.address, *self._mailbox.aliases):
            problem = "The mailbox may not send from this address."
            raise malformed("details.from_address", "not_an_alias", problem, "Leave it out.")
        thread, subject, thread_key = self._thread(ask, asked)
        draft = email.new_draft(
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
        return Prepared(draft, draft.recipient_id, thread_key or email.new_thread_key(draft))

    def with_text(self, draft: Draft, text: str) -> Draft:
        return replace(draft, message_text=unix_newlines(text))

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        bcc = [each for each in draft.details.get("bcc", ()) if each != self._mailbox.address]
        return tuple(
            each.lower() for each in (draft.recipient_id, *draft.details.get("cc", ()), *bcc)
        )

    def envelope(self, draft: Draft) -> Fields:
        details = email.EmailDetails.model_validate(draft.details)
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

    def _thread(self, ask: Ask, asked: MailDetails) -> tuple[email.EmailDetails, str, str | None]:
        """The threading fields, the subject and the thread's key, by the mail that it answers."""
        parent_id = asked.in_reply_to
        if parent_id is None:
            if asked.references or asked.thread_id:
                problem = "A mail joins a thread by answering one of its messages."
                raise malformed(
                    "details.in_reply_to", "required_field_missing", problem, "Send it too."
                )
            return email.EmailDetails(), ask.subject, None
        has_subject = bool(ask.subject.strip())
        parent, key = parents.held(self._core, ask.account, parent_id)
        if parent is None and not (has_subject and asked.references):
            parent = self._look_up(ask.account, parent_id, has_subject=has_subject)
        if parent:
            chain, subject = parent.reply_references, parent.reply_subject[:MAX_SUBJECT]
        else:
            chain = compose.reply_references(parent_id, asked.references, ())
            subject = compose.reply_subject("")
        thread_id = (parent and parent.thread_id) or asked.thread_id
        thread = email.EmailDetails(in_reply_to=parent_id, references=chain, thread_id=thread_id)
        return thread, ask.subject if has_subject else subject, key

    def _look_up(self, account: str, message_id: str, *, has_subject: bool) -> Parent | None:
        """A reply with a subject of its own does not wait for a mailbox that is down."""
        try:
            return parents.looked_up(self._core, account, message_id)
        except SaysoError as error:
            log.warning(f"The answered mail could not be looked up. {describe(error)}")
        if has_subject:
            return None
        problem = "The mailbox cannot be read just now, to take the subject from the answered mail."
        fix = "Try again later, or give a subject."
        raise malformed("subject", "required_field_missing", problem, fix)
