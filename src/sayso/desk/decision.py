"""The desk's decision. Every reason to stop is reported, and only a mail with none gets a draft."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from sayso.config import Config
from sayso.config.schema import LANGUAGES
from sayso.desk.case import Case, ParsedMail
from sayso.desk.classification import Classification, ModelResult, Task
from sayso.desk.identify import Unidentified, addressed_to, identify
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import Record, RecordSource, SourceUnavailable
from sayso.desk.replies import MissingFact, Replies, adds_nothing
from sayso.desk.sources import Match, Sources
from sayso.errors import SaysoError
from sayso.gate import mail_draft
from sayso.gate.draft import Draft
from sayso.mail.message import Authentication

_DOUBTS = (Reason.UNCLEAR, Reason.CLASSIFIER_FAILED)


@dataclass(frozen=True)
class Decision:
    """A draft, or the reasons why there is none."""

    reasons: tuple[Reason, ...] = ()
    request_id: str | None = None  # As the record spells it.
    match: Match | None = None  # Only if there was exactly one.
    draft: Draft | None = None
    note: str | None = None  # What broke, if a step did.
    recipient_name: str = ""  # The record's, if the draft goes to that person.

    @property
    def outcome(self) -> Outcome:
        return Outcome.DRAFT if self.draft else Outcome.MANUAL_REVIEW


class Desk:
    """Decides on the mail of one mailbox, from its records and templates."""

    def __init__(self, name: str, config: Config, sources: Mapping[str, RecordSource]) -> None:
        self.name = name
        self.settings = config.desks[name]
        self.mailbox = config.mailboxes[self.settings.mailbox]
        self.sources = Sources({each: sources[each] for each in self.settings.records})
        declared = (fact for each in self.settings.records for fact in config.records[each].facts)
        self.replies = Replies(self.settings, declared)

    def task(self, case: Case) -> Task:
        """What the agent process is to classify for this case."""
        return Task(desk=self.name, question=case.question(self.sources))

    def decide(self, case: Case, answer: ModelResult, thread_id: str | None = None) -> Decision:
        """Check the mails, find their record, and draft the reply unless anything stops it."""
        if notice := next(
            filter(None, (each.mail.action_needed for each in case.parsed_mails)), None
        ):
            return Decision((Reason.NEEDS_ACTION,), note=notice)
        reasons = {*self._mail_reasons(case)}
        found = Decision()
        if case.is_readable:
            found = self._look_up(case, answer.classification)
            reasons.update(found.reasons)
            if not case.only_asks_for_status:
                doubts = _DOUBTS if case.picked_id else ()  # A person has read the mail.
                reasons.update(set(_classifier_reasons(answer.classification)).difference(doubts))
        if reasons or found.match is None:
            return replace(found, reasons=tuple(each for each in Reason if each in reasons))
        try:
            record = addressed_to(found.match.record, case.newest)
            draft = self._draft(case, record, answer, thread_id)
            return replace(found, draft=draft, recipient_name=record.name)
        except MissingFact as error:
            return replace(found, reasons=(Reason.MISSING_FACT,), note=str(error))
        except SaysoError as error:
            return replace(found, reasons=(Reason.DRAFT_FAILED,), note=str(error))

    def language_of(self, answer: ModelResult) -> str:
        """The language to reply in: the mail's if the desk has it, else the desk's own."""
        written_in = answer.classification.language if answer.classification else ""
        return written_in if written_in in LANGUAGES else self.settings.language

    def _mail_reasons(self, case: Case) -> Iterator[Reason]:
        for parsed in case.parsed_mails:
            mail = parsed.mail
            if parsed.problem:
                yield parsed.problem
            if mail.attachments:
                yield Reason.HAS_ATTACHMENT
            if mail.forwarded:
                yield Reason.FORWARDED
            if mail.authentication is Authentication.FAIL or (
                self.settings.require_dmarc and mail.authentication is not Authentication.PASS
            ):
                yield Reason.SENDER_UNVERIFIED
        if case.lies_in_spam:
            yield Reason.IN_SPAM
        if case.already_answered:
            yield Reason.ALREADY_ANSWERED
        if case.over_rate_cap:
            yield Reason.RATE_LIMITED

    def _look_up(self, case: Case, classification: Classification | None) -> Decision:
        """Find the record, and check its status and that the sender is its contact."""
        try:
            matches = self.sources.lookup(identify(case, classification, self.sources))
        except Unidentified as doubt:
            return Decision((doubt.reason,), note=doubt.note)
        except SourceUnavailable as error:
            return Decision((Reason.LOOKUP_FAILED,), note=str(error))
        if not matches:
            return Decision((Reason.NO_MATCHING_RECORD,))
        records = [match.record for match in matches]
        reasons = (*self._status_reasons(records), *_contact_reasons(case, records))
        return Decision(reasons, records[0].id, matches[0] if len(matches) == 1 else None)

    def _status_reasons(self, records: list[Record]) -> Iterator[Reason]:
        if len(records) > 1:
            yield Reason.MULTIPLE_MATCHING_RECORDS
        elif not records[0].status:
            yield Reason.MISSING_STATUS
        elif self.replies.needs_a_person(records[0].status):
            yield Reason.MANUAL_STATUS
        elif not self.replies.has_words_for(records[0]):
            yield Reason.UNKNOWN_STATUS

    def _draft(
        self, case: Case, record: Record, answer: ModelResult, thread_id: str | None
    ) -> Draft:
        language = self.language_of(answer)
        draft = mail_draft.reply_draft(
            self.settings.mailbox,
            self.mailbox,
            case.newest.mail.headers,
            to=reply_address(case.newest),
            text=self.replies.fill(self._template(answer, language), record, language),
            thread_id=thread_id,
        )
        draft.check()
        return draft

    def _template(self, answer: ModelResult, language: str) -> str:
        """The model's wording if that is wanted and adds nothing, else the template."""
        worded = answer.wording if self.settings.wording == "model" else None
        return (
            worded if worded and adds_nothing(worded, language) else self.replies.template(language)
        )


def reply_address(parsed: ParsedMail) -> str:
    """Where a mail client would send the reply."""
    asked = [each.address for each in parsed.mail.headers.reply_to]
    return parsed.customer if not asked or parsed.customer in asked else asked[0]


def _classifier_reasons(classification: Classification | None) -> Iterator[Reason]:
    if classification is None:
        yield Reason.CLASSIFIER_FAILED
    elif classification.language not in LANGUAGES:
        yield Reason.UNCLEAR
    elif classification.category == "other":
        yield Reason.OUT_OF_SCOPE
    elif classification.topic:  # Also beside `status_request`: it has named something else.
        yield Reason.SECOND_ISSUE
    elif classification.category != "status_request":
        yield Reason.UNCLEAR


def _contact_reasons(case: Case, records: list[Record]) -> Iterator[Reason]:
    def is_contact(address: str) -> bool:
        return any(record.has_contact(address) for record in records)

    for parsed in case.parsed_mails:
        if not is_contact(parsed.customer):
            yield Reason.SENDER_NOT_AUTHORIZED
        if not all(is_contact(each.address) for each in parsed.mail.headers.reply_to):
            yield Reason.REPLY_TO_MISMATCH
