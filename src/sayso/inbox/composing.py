"""The words with which a composer opens, and what they rest on."""

from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso.desk.identify import addressed_to, name_for
from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.replies import MissingFact
from sayso.desk.sources import Match
from sayso.errors import ConfigError
from sayso.gate.approval import Conditions
from sayso.gate.draft import Attachment, Draft
from sayso.inbox import footing, snippets, stored, targets, threads
from sayso.inbox.checks import record_condition
from sayso.inbox.conversations import Conversation
from sayso.inbox.footing import Difference, Footing
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.inbox.targets import Target
from sayso.text import is_as_served, unix_newlines


@dataclass(frozen=True)
class Words:
    """A composer's inputs, as they stand on the screen."""

    to: str
    cc: str
    bcc: str | None  # None if the page had no input for it.
    subject: str
    text: str
    files: tuple[Attachment, ...] = ()
    used: tuple[str, ...] = ()  # The keys of the snippets that were put in.

    @classmethod
    def of(cls, draft: Draft) -> "Words":
        cc, bcc = (", ".join(draft.details.get(each, ())) for each in ("cc", "bcc"))
        to = draft.recipient_id
        return cls(to, cc, bcc, draft.subject, draft.message_text, draft.attachments)

    def typed_over(self, draft: Draft) -> dict[str, str]:
        """Return the inputs that differ from a mail, by the names of its fields."""
        served = Words.of(draft)
        inputs = {
            "to": (self.to, served.to),
            "cc": (self.cc, served.cc),
            "bcc": (self.bcc, served.bcc),
            "subject": (self.subject, served.subject),
            "message_text": (self.text, served.text),
        }
        return {
            name: new.strip()
            for name, (new, old) in inputs.items()
            if new is not None and not is_as_served(new, old or "")
        }


@dataclass(frozen=True)
class Writing:
    """A reply on its way to the screen."""

    words: Words
    footing: Footing
    changes: tuple[Difference, ...] = ()  # Since the words were written.


def begin(services: Services, target: Target, match: Match | None) -> Writing:
    """Open a composer on a target's card, on a person's unsent words, or else on a blank reply.

    `match` is the record that is shown beside it.
    """
    desk, mail = target.desk_in(services), target.conversation
    with services.database.read() as connection:
        origin = targets.origin_of(connection, target)
        origin = origin if origin and targets.is_a_mail(services, origin) else None
        base = targets.base_of(services, connection, target, origin)
        conditions = origin.conditions if origin else Conditions()
        if mail and not conditions.thread:
            thread = threads.as_it_stands(connection, mail, (mail.customer, base.recipient_id))
            conditions = conditions.model_copy(update={"thread": thread})
    beside = None if conditions.record else match
    passages = snippets.readable_passages(desk) if desk else {}
    quoted = [each.key for each in conditions.desk.passages] if conditions.desk else []
    seen = Footing(
        key=target.key,
        origin=origin.id if origin else None,
        envelope=footing.envelope_of(base),
        standing=target.standing,
        reading=target.reading,
        conditions=conditions,
        beside=record_condition(desk.sources, beside) if desk and beside else None,
        quoted={key: passages[key].text for key in quoted if key in passages},
        files=origin.draft.attachments if origin else (),
    )
    words = Words.of(origin.draft if origin else base)
    # A source that has not answered in time is not asked again before Send.
    if origin and targets.author_of(origin) and (match or not conditions.record):
        return catch_up(services, target, Writing(words, seen), fresh=False)
    return Writing(words, seen)


def catch_up(
    services: Services, target: Target, writing: Writing, *, fresh: bool = True
) -> Writing:
    """Put words on the present footing, and list what has changed under them."""
    seen, mail = writing.footing, target.conversation
    now, changes = footing.refreshed(services, target.desk_in(services), seen, fresh=fresh)
    if mail:
        with services.database.read() as connection:
            changes += _in_thread(connection, mail, seen)
            known = seen.conditions.thread
            thread = threads.as_it_stands(connection, mail, known.contacts if known else ())
        conditions = now.conditions.model_copy(update={"thread": thread})
        now = now.model_copy(update={"conditions": conditions})
    return Writing(writing.words, now, (*writing.changes, *changes))


def record_of(services: Services, target: Target) -> Match | None:
    """Return the record that a conversation is about, if its source can be asked."""
    desk, mail = target.desk_in(services), target.conversation
    with suppress(SourceUnavailable):
        if desk and mail and mail.request_id:
            return footing.only_match(desk, mail.request_id, fresh=False)
    return None


def record_to_state(
    services: Services, target: Target, match: Match | None, to: str
) -> Record | None:
    """Return the record whose facts a reply may state: sender and recipient are its contacts."""
    mail = target.conversation
    if not (mail and match and all(map(match.record.has_contact, (mail.customer, to.lower())))):
        return None
    with services.database.read() as connection:
        return addressed_to(match.record, stored.parsed_mail_of(connection, mail.seq))


def greeting_of(services: Services, target: Target, record: Record | None) -> str:
    """Return the line with which a reply opens, in the customer's language."""
    desk, mail = target.desk_in(services), target.conversation
    if not (desk and mail):
        return ""
    with services.database.read() as connection:
        name = name_for(record, stored.parsed_mail_of(connection, mail.seq))
    language = desk.language_of(mail.answer)
    try:
        greeting = desk.replies.phrases(language)["letter.greeting"]
        return desk.replies.fill(greeting, Record("", "", (), name=name), language)
    except (ConfigError, MissingFact):  # The owner's greeting is broken, or states a fact.
        return ""


def signature_of(services: Services, mailbox: str) -> str:
    return unix_newlines(services.config.mailboxes[mailbox].signature).strip()


def _in_thread(connection: Connection, mail: Conversation, seen: Footing) -> list[Difference]:
    """List the messages that have come since, from the customer or from a colleague."""
    known = seen.conditions.thread
    if known is None:
        return []
    kinds = {Kind.PERSON: "The customer wrote again", Kind.COLLEAGUE: "A colleague answered"}
    return [
        Difference(what, "", stored.parsed_mail_of(connection, row.seq).mail.text)
        for kind, what in kinds.items()
        for row in threads.with_contacts(
            connection, mail.thread_key, kind, known.contacts, known.newest
        )
    ]
