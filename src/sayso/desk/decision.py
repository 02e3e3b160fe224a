"""The desk's decision. Every reason to stop is reported, and only a mail with none gets a draft."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from sayso.config import Config
from sayso.config.schema import LANGUAGES
from sayso.desk.actions import Action
from sayso.desk.case import Case, ParsedMail
from sayso.desk.classification import Classification, ModelResult, ModelTask, RequestType
from sayso.desk.guesses import MAX_GUESSES, Guess, candidates
from sayso.desk.help_pages import HelpPages, Passage
from sayso.desk.identify import name_for
from sayso.desk.look_up import Finding, LookUp
from sayso.desk.order_system import OrderSystem
from sayso.desk.playbooks import Playbooks, needs_a_record
from sayso.desk.playbooks.request import File, Reply, Request, Stop, Task
from sayso.desk.proof import Proof
from sayso.desk.reasons import Outcome, Reason, in_order
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.desk.replies import Replies
from sayso.desk.sources import Match, Sources
from sayso.desk.stages import Stage
from sayso.errors import SaysoError
from sayso.gate import mail_draft
from sayso.gate.approval import Challenge
from sayso.gate.draft import Attachment, Draft
from sayso.mail.message import Authentication

_DOUBTS = frozenset((Reason.UNCLEAR, Reason.CLASSIFIER_FAILED))
_MAY_STILL_LEAVE = (Stage.UNKNOWN, Stage.NOT_SHIPPED, Stage.PARTLY_SHIPPED)
_WITH_POLICIES = frozenset(("return", "exchange", "damaged", "refund_status", "cancel"))
_PHOTOS = ("image/", "video/")


@dataclass(frozen=True)
class Decision:
    """A draft with all that it rests on, or the reasons why there is none."""

    reasons: tuple[Reason, ...] = ()
    request_id: str | None = None  # As the record spells it.
    match: Match | None = None  # Only if there was exactly one.
    found_among: tuple[str, ...] = ()  # All the sender's records, if it was found by the sender.
    note: str | None = None  # For the reviewer.
    guesses: tuple[Guess, ...] = ()  # The cards that one tap makes of a stop, the likeliest first.
    is_urgent: bool = False  # Waiting would do harm.
    draft: Draft | None = None
    recipient_name: str = ""  # The record's, if the draft goes to that person.
    playbooks: tuple[RequestType, ...] = ()  # Those that wrote the draft.
    passages: tuple[Passage, ...] = ()
    tasks: tuple[Task, ...] = ()
    files: tuple[File, ...] = ()  # The contents of the draft's attachments.
    proof: Proof | None = None  # Of the sender of an action, or the code that stands in for one.
    action: Action | None = None  # Its card stands in place of the draft, which only promises it.

    @property
    def outcome(self) -> Outcome:
        return Outcome.DRAFT if self.draft else Outcome.MANUAL_REVIEW


class Desk:
    """Decides on the mail of one mailbox, from its records, help pages and playbooks."""

    def __init__(self, name: str, config: Config, sources: Mapping[str, RecordSource]) -> None:
        self.name = name
        self.settings = config.desks[name]
        self.mailbox = config.mailboxes[self.settings.mailbox]
        self.sources = Sources({each: sources[each] for each in self.settings.records})
        declared = (fact for each in self.settings.records for fact in config.records[each].facts)
        self.replies = Replies(self.settings, declared)
        self.help_pages = HelpPages.of_desk(self.settings)
        self.playbooks = Playbooks(self.settings, self.replies)
        self.system = OrderSystem.of_desk(name, config)

    def task(self, case: Case) -> ModelTask:
        """What the agent process is to classify for this case."""
        question = case.question(self.sources)
        return ModelTask(
            desk=self.name,
            question=question,
            without_asides=case.without_asides(question),
            pages=self.pages_version(),
            is_a_question=bool(case.chosen and "question" in case.chosen.requests),
        )

    def pages_version(self) -> str:
        """The version of the help pages. Empty if it answers no questions, or cannot read them."""
        try:
            return self.help_pages.edition().version if "question" in self.playbooks.enabled else ""
        except SourceUnavailable:
            return ""

    def decide(self, case: Case, answer: ModelResult, thread_id: str | None = None) -> Decision:
        """Check the mails, find their record, and draft the reply unless anything stops it."""
        notices = (each.mail.action_needed for each in case.parsed_mails)
        if notice := next(filter(None, notices), None):
            return Decision((Reason.NEEDS_ACTION,), note=notice, is_urgent=True)
        if not case.is_readable:
            reasons = _mail_reasons(case, self.settings.require_dmarc, welcomes_photos=False)
            return Decision(in_order(reasons))
        judge = _Judge(self, case, answer, thread_id)
        decision = judge.decide(case.chosen)
        match = decision.match
        stage = self.playbooks.stage_of(match.record, case.today) if match else Stage.UNKNOWN
        return replace(
            decision,
            guesses=() if decision.draft else judge.guesses(),
            is_urgent=is_urgent(answer.classification, case.chosen, stage),
        )

    def confirm(
        self,
        case: Case,
        answer: ModelResult,
        tasks: tuple[Task, ...],
        request_id: str,
        thread_id: str | None = None,
    ) -> Decision:
        """Draft the reply that says that these tasks are done, from the record as it is now."""
        return _Judge(self, case, answer, thread_id).confirm(tasks, request_id)

    def language_of(self, answer: ModelResult) -> str:
        """The language to reply in: the mail's if the desk has it, else the desk's own."""
        written_in = answer.classification.language if answer.classification else ""
        return written_in if written_in in LANGUAGES else self.settings.language


class _Judge:
    """One readable case, which can be decided as the model read it or as a person reads it."""

    def __init__(self, desk: Desk, case: Case, answer: ModelResult, thread_id: str | None) -> None:
        self._desk = desk
        self._case = case
        self._answer = answer
        self._thread_id = thread_id
        self._found = answer.classification
        self._look_up = LookUp(desk.sources, desk.replies, desk.playbooks, case, self._found)

    def decide(self, chosen: Guess | None) -> Decision:
        requests, reasons = self._requests(chosen)
        is_damaged = "damaged" in self._desk.playbooks.enabled.intersection(requests)
        require_dmarc = self._desk.settings.require_dmarc
        reasons.update(_mail_reasons(self._case, require_dmarc, welcomes_photos=is_damaged))
        picked_id = (chosen and chosen.request_id) or self._case.picked_id
        finding = self._find(requests, picked_id)
        if not chosen and (objection := self._case.codes.objection):
            return _stop(replace(finding, note=objection.note), objection.reason, *reasons)
        if reasons or finding.reasons:
            return _stop(finding, *reasons)
        try:
            passages = self._passages(chosen) if "question" in requests else ()
            system = self._system_for(finding, is_picked=bool(picked_id))
            request = replace(self._request(requests, finding), passages=passages, system=system)
        except SourceUnavailable as error:
            return _stop(replace(finding, note=str(error)), Reason.LOOKUP_FAILED)
        if "question" in requests and not passages:
            return _stop(finding, Reason.NO_ANSWER)
        if chosen:
            request = replace(request, sender=replace(request.sender, is_unread_reply=False))
        return self._with_reply(finding, request, self._desk.playbooks.answer(request))

    def confirm(self, tasks: tuple[Task, ...], request_id: str) -> Decision:
        finding = self._look_up.by_id(request_id)
        enabled = self._desk.playbooks.enabled
        promised = tuple(each.request for each in tasks if each.kind != "refund")
        out_of_scope = _scope_reasons(promised, enabled) if promised else ()
        if reasons := (*finding.reasons, *out_of_scope):
            return _stop(finding, *reasons)
        try:
            request = self._request(tuple(dict.fromkeys(each.request for each in tasks)), finding)
        except SourceUnavailable as error:
            return _stop(replace(finding, note=str(error)), Reason.LOOKUP_FAILED)
        # A refund is confirmed whichever playbooks are on.
        request = replace(request, types=tuple(each for each in request.types if each in enabled))
        return self._with_reply(finding, request, self._desk.playbooks.confirm(tasks, request))

    def guesses(self) -> tuple[Guess, ...]:
        """The likeliest readings of the mail that would each give a card."""
        enabled, chosen = self._desk.playbooks.enabled, self._case.chosen
        readings = candidates(self._answer, chosen, enabled, self._look_up.likely_ids)
        decided = ((each, self.decide(each)) for each in readings)
        cards = (
            each.named(decision.request_id, decision.passages)
            for each, decision in decided
            if decision.draft
        )
        return tuple(islice(cards, MAX_GUESSES))

    def _requests(self, chosen: Guess | None) -> tuple[tuple[RequestType, ...], set[Reason]]:
        """What the mail is taken to ask, and why that alone stops it."""
        enabled = self._desk.playbooks.enabled
        if chosen:
            return chosen.requests, set(_scope_reasons(chosen.requests, enabled))
        requests = self._found.requests if self._found else ()
        reasons = set(_classifier_reasons(self._found, enabled))
        if self._case.picked_id:  # A person has read the mail.
            if enabled == {"status"}:
                return requests or ("status",), reasons - _DOUBTS
            if requests:
                reasons -= _DOUBTS
        return requests, reasons

    def _find(self, requests: tuple[RequestType, ...], picked_id: str | None) -> Finding:
        enabled = self._desk.playbooks.enabled
        is_handled = bool(requests) and enabled.issuperset(requests)
        if is_handled and not needs_a_record(requests):
            return self._look_up.if_any(requests, picked_id)
        if picked_id:
            return self._look_up.by_id(picked_id)
        return self._look_up.by_mail(
            requests,
            by_sender=self._desk.settings.find_by_sender,
            stops_anyway=bool(requests) and not is_handled,
        )

    def _system_for(self, finding: Finding, *, is_picked: bool) -> OrderSystem | None:
        """Where the order can be changed, if the customer named it or a reviewer picked it."""
        system, match = self._desk.system, finding.match
        if not (system and match and match.source in system.sources) or finding.found_among:
            return None
        return system if is_picked or self._look_up.is_named(match.record) else None

    def _passages(self, chosen: Guess | None) -> tuple[Passage, ...]:
        """The passages that answer the mail's questions. Empty unless each has one."""
        picks, keys = self._answer.picks, chosen.passages if chosen else ()
        if not keys and all(pick.is_sure and pick.nearest for pick in picks):
            keys = tuple(dict.fromkeys(pick.nearest[0] for pick in picks))
        current = self._desk.help_pages.passages()
        if chosen and not current.keys() >= set(keys):
            keys = chosen.reworded(picks, current)
        return tuple(map(current.__getitem__, keys)) if current.keys() >= set(keys) else ()

    def _policies(self, requests: tuple[RequestType, ...]) -> Mapping[RequestType, Passage]:
        """The help pages' passages on returns and the like, if a reply may quote one."""
        if _WITH_POLICIES.isdisjoint(requests):
            return {}
        return self._desk.help_pages.policies(self._desk.language_of(self._answer))

    def _request(self, types: tuple[RequestType, ...], finding: Finding) -> Request:
        """What the playbooks are given. Raises `SourceUnavailable`."""
        case, found = self._case, self._found
        record = finding.match.record if finding.match else None
        name = name_for(record, case.newest)
        return Request(
            types=types,
            language=self._desk.language_of(self._answer),
            today=case.today,
            received_on=case.received_on or case.today,
            name=name,
            record=record and replace(record, name=name),
            address=(found and found.address) or "",
            item=(found and found.item) or "",
            is_missing=bool(found and found.is_missing),
            has_photos=any(each.mail.attachments for each in case.parsed_mails),
            policies=self._policies(types),
            sent_before=tuple(
                each.text for each in case.sent if record and each.request_id == record.id
            ),
            was_thanked=any(each.is_in_thread and "thanks" in each.playbooks for each in case.sent),
            wording=self._answer.wording if self._desk.settings.wording == "model" else None,
            sender=case.sender(record, self._desk.sources),
            tried=case.tried.get(record.id, ()) if record else (),
        )

    def _with_reply(self, finding: Finding, request: Request, reply: Reply | Stop) -> Decision:
        if isinstance(reply, Stop):
            return _stop(replace(finding, note=reply.note), reply.reason)
        newest = self._case.newest
        # With no record, nothing vouches for a Reply-To. A code is for the one whom it is to prove.
        heeds_reply_to = finding.match and not isinstance(reply.proof, Challenge)
        try:
            draft = mail_draft.reply_draft(
                self._desk.settings.mailbox,
                self._desk.mailbox,
                newest.mail.headers,
                to=reply_address(newest) if heeds_reply_to else newest.customer,
                text=reply.text,
                thread_id=self._thread_id,
            )
            files = (Attachment.of(f.name, f.content_type, f.content) for f in reply.files)
            draft = replace(draft, attachments=tuple(files))
            draft.check()
        except SaysoError as error:
            return _stop(replace(finding, note=str(error)), Reason.DRAFT_FAILED)
        return replace(
            _stop(finding),
            note=" ".join(reply.notes) or None,
            draft=draft,
            recipient_name=request.name if finding.match else "",
            playbooks=request.types,
            passages=reply.passages,
            tasks=reply.tasks,
            files=reply.files,
            proof=reply.proof,
            action=reply.action,
        )


def reply_address(parsed: ParsedMail) -> str:
    """Where a mail client would send the reply."""
    asked = [each.address for each in parsed.mail.headers.reply_to]
    return parsed.customer if not asked or parsed.customer in asked else asked[0]


def _stop(finding: Finding, *reasons: Reason) -> Decision:
    return Decision(
        in_order((*reasons, *finding.reasons)),
        finding.request_id,
        finding.match,
        finding.found_among,
        finding.note,
    )


def is_urgent(found: Classification | None, chosen: Guess | None, stage: Stage) -> bool:
    """Whether a mail tells of a deadline, or would change an order that may be about to leave."""
    if found and found.is_pressing and not found.is_spam:
        return True
    requests = chosen.requests if chosen else found.requests if found else ()
    return stage in _MAY_STILL_LEAVE and ("cancel" in requests or "address_change" in requests)


def _mail_reasons(case: Case, require_dmarc: bool, *, welcomes_photos: bool) -> Iterator[Reason]:
    welcome = _PHOTOS if welcomes_photos else ()
    for parsed in case.parsed_mails:
        mail = parsed.mail
        if parsed.problem:
            yield parsed.problem
        if not all(each.content_type.startswith(welcome) for each in mail.attachments):
            yield Reason.HAS_ATTACHMENT
        if mail.forwarded:
            yield Reason.FORWARDED
        if mail.authentication is Authentication.FAIL or (
            require_dmarc and mail.authentication is not Authentication.PASS
        ):
            yield Reason.SENDER_UNVERIFIED
    if case.lies_in_spam:
        yield Reason.IN_SPAM
    if case.already_answered:
        yield Reason.ALREADY_ANSWERED
    if case.over_rate_cap:
        yield Reason.RATE_LIMITED


def _classifier_reasons(
    found: Classification | None, enabled: frozenset[RequestType]
) -> Iterator[Reason]:
    if found is None:
        yield Reason.CLASSIFIER_FAILED
    elif found.language not in LANGUAGES or not found.requests:
        yield Reason.UNCLEAR
    elif not enabled.issuperset(found.requests):
        yield from _scope_reasons(found.requests, enabled)
    elif not found.is_sure:
        yield Reason.UNCLEAR


def _scope_reasons(
    requests: tuple[RequestType, ...], enabled: frozenset[RequestType]
) -> Iterator[Reason]:
    if enabled.isdisjoint(requests):
        yield Reason.OUT_OF_SCOPE
    elif not enabled.issuperset(requests):
        yield Reason.SECOND_ISSUE
