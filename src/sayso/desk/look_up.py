"""Finds the record that a mail is about, and checks that its sender may hear of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

from sayso.desk.by_sender import Candidate, meant_by
from sayso.desk.case import MAX_SEARCHED, Case
from sayso.desk.classification import Classification, Requests
from sayso.desk.identify import Identifier, NamesNoRecord, Unidentified
from sayso.desk.playbooks import Playbooks
from sayso.desk.reasons import Reason, lacks_a_number
from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.replies import Replies
from sayso.desk.sources import Match, Sources

_MOST_OFFERED = 3


@dataclass(frozen=True)
class Finding:
    """A mail's record, and any reasons why no reply may state its facts."""

    reasons: tuple[Reason, ...] = ()
    request_id: str | None = None
    match: Match | None = None
    found_among: tuple[str, ...] = ()
    note: str | None = None


class LookUp:
    """The look-ups for one case. A source is asked the same thing only once."""

    def __init__(
        self,
        sources: Sources,
        replies: Replies,
        playbooks: Playbooks,
        case: Case,
        found: Classification | None,
    ) -> None:
        self._playbooks = playbooks
        self._sources = sources
        self._replies = replies
        self._case = case
        self._found = found
        self.by_id = cache(self._by_id)
        self.by_mail = cache(self._by_mail)
        self._all_of_sender = cache(lambda: sources.all_of(case.newest.customer))
        self._some_of_sender = cache(lambda: sources.recent_of(case.newest.customer))

    def if_any(self, requests: Requests, picked_id: str | None) -> Finding:
        """The record of a mail that needs none, if it or a reviewer names one of its sender's."""
        finding = (
            self.by_id(picked_id)
            if picked_id
            else self.by_mail(requests, by_sender=False, stops_anyway=False)
        )
        if finding.match and set(finding.reasons) <= {Reason.MANUAL_STATUS}:
            return finding
        # Such a reply goes to the From address, and an unknown form's is not the visitor's.
        if any(each.is_form and not each.is_trusted_form for each in self._case.parsed_mails):
            return Finding((Reason.REPLY_TO_MISMATCH,))
        if len({each.customer for each in self._case.parsed_mails}) > 1:
            return replace(finding, reasons=finding.reasons or (Reason.UNCLEAR,))
        return Finding()

    def likely_ids(self, requests: Requests) -> Sequence[str | None]:
        """The records to offer where the mail names none. `None` stands for the one it names."""
        named = self.by_mail(requests, by_sender=False, stops_anyway=False)
        if self._case.picked_id or not lacks_a_number(named.reasons):
            return [None]
        records = self._some_of_sender()
        likely = self._meant(requests, records)
        return [each.id for each in likely or records][:_MOST_OFFERED]

    def is_named(self, record: Record) -> bool:
        """Whether the customer has cited the record, here or further up in the thread.

        A thread may also have its record from a mail that was matched by its sender alone.
        """
        case, sources = self._case, self._sources
        if not case.earlier:
            return True
        before = (sources.ids_in(each.subject, each.answered_text or "") for each in case.earlier)
        cited = (each.key for each in chain(case.ids(sources), *before))
        return any(each.id == record.id for key in cited for each in sources.records_with(key))

    def _by_mail(self, requests: Requests, *, by_sender: bool, stops_anyway: bool) -> Finding:
        if not self._sources.by_name:
            return Finding()
        try:
            identifier = Identifier(self._case, self._found, requests, self._sources)
            try:
                return self.by_id(identifier.request_id(stops_anyway=stops_anyway))
            except NamesNoRecord:
                if not by_sender:
                    raise
            return self._by_sender(requests, identifier)
        except Unidentified as doubt:
            return Finding((doubt.reason,), note=doubt.note)
        except SourceUnavailable as error:
            return Finding((Reason.LOOKUP_FAILED,), note=str(error))

    def _by_sender(self, requests: Requests, identifier: Identifier) -> Finding:
        theirs = self._all_of_sender()
        if theirs is None:
            note = "Sayso cannot list all of this sender's records, so it picks none."
            return Finding((Reason.MISSING_REQUEST_ID,), note=note)
        meant = self._meant(requests, theirs)
        if len(meant) != 1:
            return Finding((Reason.MISSING_REQUEST_ID,))
        identifier.check_unnumbered(meant[0])
        return replace(self.by_id(meant[0].id), found_among=tuple(sorted(r.id for r in theirs)))

    def _meant(self, requests: Requests, records: list[Record]) -> list[Record]:
        case = self._case
        theirs = [Candidate(each, self._playbooks.stage_of(each, case.today)) for each in records]
        return meant_by(requests, f"{case.subject}\n{case.text[:MAX_SEARCHED]}", theirs, case.today)

    def _by_id(self, request_id: str) -> Finding:
        try:
            matches = self._sources.lookup(request_id)
        except SourceUnavailable as error:
            return Finding((Reason.LOOKUP_FAILED,), note=str(error))
        if not matches:
            return Finding((Reason.NO_MATCHING_RECORD,))
        records = [match.record for match in matches]
        reasons = (*self._status_reasons(records), *self._contact_reasons(records))
        return Finding(reasons, records[0].id, matches[0] if len(matches) == 1 else None)

    def _status_reasons(self, records: list[Record]) -> Iterator[Reason]:
        if len(records) > 1:
            yield Reason.MULTIPLE_MATCHING_RECORDS
        elif not records[0].status:
            yield Reason.MISSING_STATUS
        elif self._replies.needs_a_person(records[0].status):
            yield Reason.MANUAL_STATUS
        elif not self._replies.has_words_for(records[0]):
            yield Reason.UNKNOWN_STATUS

    def _contact_reasons(self, records: list[Record]) -> Iterator[Reason]:
        def is_contact(address: str) -> bool:
            return any(record.has_contact(address) for record in records)

        for parsed in self._case.parsed_mails:
            if not is_contact(parsed.customer):
                yield Reason.SENDER_NOT_AUTHORIZED
            if not all(is_contact(each.address) for each in parsed.mail.headers.reply_to):
                yield Reason.REPLY_TO_MISMATCH
