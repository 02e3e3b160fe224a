"""Tells which record a mail is about, and whether its writer is the person on that record."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sayso.desk import follow_ups
from sayso.desk.by_sender import ABOUT_GOODS, with_items_in
from sayso.desk.case import (
    MAX_SEARCHED,
    Case,
    Earlier,
    ParsedMail,
    own_subject,
    own_text,
    writer_name,
)
from sayso.desk.classification import Classification, RequestType
from sayso.desk.follow_ups import second_record_in, speaks_for_another
from sayso.desk.ids import id_key
from sayso.desk.names import Place, blanked, find_names, signature_in, words_of
from sayso.desk.reasons import Reason
from sayso.desk.record import Record
from sayso.desk.sources import Sources
from sayso.desk.words import DEPARTMENT, RECORD, Word
from sayso.mail.addresses import is_among, mailbox_key
from sayso.mail.subjects import (
    bare_subject,
    is_confirmation,
    is_reply,
    without_prefixes,
    without_tags,
)
from sayso.text import one_line, unaccented

_NUMBER_BUT_NO_YEAR = re.compile(r"(?<!\d)(?!20[2-4]\d(?!\d))\d{3,}")
_AMOUNT = re.compile(r"[€£$] ?\d[\d.,]*|\b\d{1,6}(?:[.,]\d+)? ?(?:[€£$]|(?i:eur|pound|dollar))")
# "Order 77" and "order no. 77", but not "my order 2 weeks ago" or "my order 12/03".
_NUMBER_AFTER_A_WORD = re.compile(
    r"\b(\w+) (?:(?:no|nr|n[°º]|n[uú]m\w+)\.?:? )?#?(\d+)(?= ?(?:[?!]|$)|[.,]\s)",
    re.IGNORECASE | re.MULTILINE,
)
_AUTHOR = re.compile(
    r"^\W*(?:from|von|de|da|van) ?:|\b(?:wrote|schrieb|écrit|escribió|scritto|escreveu|schreef)\b"
)
_NAME = re.compile(r"[^\W\d_]+(?:[ '’-][^\W\d_]+)*")
_MOST_NAMES = 4
_MOST_QUOTED_IDS = 10
_LONGEST_QUOTE = 200


def addressed_to(record: Record, parsed: ParsedMail) -> Record:
    """The record for a reply to this mail: without its name, if someone else may have written.

    A name that only the mail gives is no fact, so it never takes the place of the record's.
    """
    return record if is_written_by(record, parsed) else replace(record, name="")


def name_for(record: Record | None, parsed: ParsedMail) -> str:
    """The name by which a reply may greet the writer, or none.

    With no record, that is the name in From, if the mail is signed with its first word.
    """
    if record:
        return addressed_to(record, parsed).name
    shown = writer_name(parsed)
    signature = signature_in(find_names(own_text(parsed)[:MAX_SEARCHED], (shown,)))
    words = words_of(shown)
    is_signed = signature and signature.is_certain and words[:1] == words_of(signature.text)[:1]
    is_a_person = 0 < len(words) <= _MOST_NAMES and DEPARTMENT.isdisjoint(words)
    return shown if is_signed and is_a_person and _NAME.fullmatch(shown) else ""


def is_written_by(record: Record, parsed: ParsedMail) -> bool:
    """Whether the person on the record wrote the mail.

    Every name that the writer gives must fit the record's. With none, the address decides.
    """
    on_record, shown = words_of(record.name), writer_name(parsed)
    if not on_record:
        return True
    text = own_text(parsed)[:MAX_SEARCHED]
    signature = signature_in(find_names(text, (shown, record.name)))
    if given := list(filter(None, map(words_of, (shown, signature.text if signature else "")))):
        first = words_of(record.name.rpartition(",")[2]) or on_record
        return all(_is_same_name(each, on_record, first[0]) for each in given)
    local_part = unaccented(parsed.customer.partition("@")[0])
    if len(set(map(mailbox_key, record.contacts))) > 1:
        return len(on_record[0]) > 2 and on_record[0] in words_of(local_part)
    return DEPARTMENT.isdisjoint(words_of(local_part)) and not speaks_for_another(text)


class Unidentified(Exception):
    """The mail is not about one certain record."""

    def __init__(self, reason: Reason, note: str | None = None) -> None:
        self.reason = reason
        self.note = note


class NamesNoRecord(Unidentified):
    """Nothing in the mail or its thread points to any record."""

    def __init__(self) -> None:
        super().__init__(Reason.MISSING_REQUEST_ID)


def _is_same_name(given: list[str], on_record: list[str], first_name: str) -> bool:
    """Whether two names are one person's. A shared surname is not enough."""
    if set(on_record) <= set(given):
        return True
    initials = {word[0] for word in on_record}
    fits = all(word in on_record or word in initials for word in given)
    return fits and (first_name in given or given[0] == first_name[0])


class Identifier:
    """One case, with what its thread and its sender's records tell about it.

    Making one, and each of its methods, may raise `SourceUnavailable`.
    """

    def __init__(
        self,
        case: Case,
        classification: Classification | None,
        requests: Collection[RequestType],
        sources: Sources,
    ) -> None:
        self._case = case
        self._sources = sources
        self._customer = case.newest.customer
        self._language = classification.language if classification else ""
        asked = classification.found if classification else ()
        self._question = asked[0].words if asked else ""
        self._gives_an_address = "address_change" in requests
        self._asks_for_status = set(requests) <= {"status"}
        self._is_about_goods = not ABOUT_GOODS.isdisjoint(requests)
        self._earlier = [each for each in case.earlier if self._concerns_the_sender(each)]
        self._answered = [each for each in self._earlier if each.answered_text is not None]
        found = case.ids(sources)
        self._typed = {each.typed for each in found}
        self._spellings = list({each.key: each.spelling for each in found}.values())
        if not found and classification and classification.request_id:
            self._spellings = [classification.request_id]
            self._typed = {classification.request_id}

    def request_id(self, *, stops_anyway: bool = False) -> str:
        """The id of the record that the mail names or plainly follows up. Raises `Unidentified`.

        A mail that stops anyway, such as a cancellation, stays tied to the record that it names.
        """
        if len(self._spellings) > 1:
            raise Unidentified(Reason.MULTIPLE_REQUEST_IDS)
        if not self._spellings:
            return self._carried_over()
        (named,) = self._spellings
        if not stops_anyway and self._sources.is_of(named, self._customer):
            self._check_named(named)
        return named

    def check_unnumbered(self, record: Record) -> None:
        """Raise `Unidentified` if a mail that names no record may mean another than this one."""
        text = self._case.text[:MAX_SEARCHED]
        if self._cites_another_number(record.id) or speaks_for_another(text, self._language):
            raise Unidentified(Reason.MISSING_REQUEST_ID)
        for word, number in _NUMBER_AFTER_A_WORD.findall(f"{self._case.subject}\n{text}"):
            if unaccented(word) in RECORD and not record.id.endswith(number):
                raise Unidentified(Reason.MISSING_REQUEST_ID)
        if doubt := self._second_record():
            raise Unidentified(Reason.UNNUMBERED_RECORD, f"It says: {_quoted(doubt)}")

    def _cites_another_number(self, request_id: str) -> bool:
        """Whether the request holds a number, as in "And what about 7788?", that is not this id."""
        question = "" if self._gives_an_address else _AMOUNT.sub("", self._question)
        return not all(number in request_id for number in _NUMBER_BUT_NO_YEAR.findall(question))

    def _concerns_the_sender(self, earlier: Earlier) -> bool:
        """Whether an earlier mail is theirs. Answers to one newsletter share a thread."""
        if is_among(earlier.customer, [self._customer]):
            return True
        return bool(earlier.request_id and self._sources.is_of(earlier.request_id, self._customer))

    def _check_named(self, named: str) -> None:
        """Stop if the mail asks about a further record than the one that it names."""
        parsed_mails = self._case.parsed_mails
        naming = [at for at, parsed in enumerate(parsed_mails) if self._names(parsed, named)]
        if not naming:
            self._check_inherited(named)
            return
        said, later = parsed_mails[: naming[-1] + 1], parsed_mails[naming[-1] + 1 :]
        doubt = self._second_record() or self._anything_new(named, later, _texts_of(said))
        if doubt:
            raise Unidentified(Reason.UNNUMBERED_RECORD, f"It says: {_quoted(doubt)}")

    def _names(self, parsed: ParsedMail, named: str) -> bool:
        """Whether the sender typed the number this time, and did not inherit it in a subject."""
        if any(typed in parsed.mail.text for typed in self._typed):
            return True
        headers, earlier = parsed.mail.headers, self._earlier
        if not any(typed in headers.subject for typed in self._typed):
            return False
        is_old = any(
            _is_about(each, named) or any(typed in each.subject for typed in self._typed)
            for each in earlier
        )
        return not is_old if earlier else not is_reply(headers)

    def _check_inherited(self, named: str) -> None:
        """Stop unless an id that stands only in an old subject is still the topic."""
        if self._earlier and not _is_about(self._earlier[0], named):
            note = f"Its subject has {named}, but the thread has turned to something else since."
            raise Unidentified(Reason.MISSING_REQUEST_ID, note)
        self._check_follow_up(
            named, [] if self._answered else [self._case.subject, self._history()]
        )

    def _carried_over(self) -> str:
        """The record of the thread or, for the sender's first mail in it, of the quoted one."""
        history = "" if self._earlier else self._history()
        known = self._thread_id() if self._earlier else self._quoted_id(history)
        if not known:
            return self._tagged_id()
        if self._cites_another_number(known):
            raise Unidentified(Reason.MISSING_REQUEST_ID)
        self._check_follow_up(known, [history])
        return known

    def _thread_id(self) -> str | None:
        """The last record that came up, if Sayso has answered about it."""
        last = self._earlier[0].request_id
        return last if last and any(_is_about(each, last) for each in self._answered) else None

    def _tagged_id(self) -> str:
        """With nothing else to go by, the number in a tag such as "[Ticket #8841]"."""
        if tagged := self._sources.ids_in(self._case.subject, ""):
            return tagged[0].spelling
        is_anothers = not self._earlier and any(each.request_id for each in self._case.earlier)
        if is_anothers and not self._sources.choices_for(self._customer):
            raise Unidentified(Reason.SENDER_NOT_AUTHORIZED)
        raise NamesNoRecord

    def _history(self) -> str:
        return "\n".join(each.mail.quoted_text for each in self._case.parsed_mails)[:MAX_SEARCHED]

    def _quoted_id(self, history: str) -> str | None:
        """The one record of the sender's that the quoted mail names, among its other numbers."""
        lines = history.lower().split("\n")
        if any(self._customer in line and _AUTHOR.search(line) for line in lines):
            return None  # It follows up what they asked before, which may not be the status.
        found = {each.key: each.spelling for each in self._sources.ids_in("", history)}
        if len(found) > _MOST_QUOTED_IDS:
            return None
        theirs = [each for each in found.values() if self._sources.is_of(each, self._customer)]
        return theirs[0] if len(theirs) == 1 else None

    def _check_follow_up(self, request_id: str, said: list[str]) -> None:
        """Stop if a mail without a number brings up anything new."""
        doubt = self._second_record() or self._anything_new(
            request_id, self._case.parsed_mails, said
        )
        if doubt:
            note = f"It follows a mail about {request_id}, but says: {_quoted(doubt)}"
            raise Unidentified(Reason.MISSING_REQUEST_ID, note)

    def _second_record(self) -> str | None:
        subject = own_subject(self._case.newest)
        own = subject if without_prefixes(subject) == subject else ""
        subject, text = map(self._unsigned, (own, self._case.text[:MAX_SEARCHED]))
        if self._asks_for_status:
            return second_record_in(subject, text, self._typed, self._language)
        # Other requests tell a story: "I opened 1042 and the box was wet. Both mugs broke."
        theirs = self._sources.recent_of(self._customer)
        may_be_several = len(with_items_in(text, theirs) or theirs) > 1
        sentence = second_record_in(
            subject, text, self._typed, self._language, things_count=may_be_several
        )
        # The "order" of "order 1042" is no second one.
        unnumbered = re.sub(r"\b\w+ #?\d+", "", sentence or "")
        is_of_goods = self._is_about_goods and RECORD.isdisjoint(words_of(unnumbered))
        return None if is_of_goods and not may_be_several else sentence

    def _unsigned(self, text: str) -> str:
        """Blank the names of the writer and of whom they greet, which may be words: Both, Son."""
        writer = words_of(" ".join(map(writer_name, self._case.parsed_mails)))
        names = (
            name
            for name in find_names(text, writer)
            if name.is_certain
            and (name.place is not Place.PROSE or set(words_of(name.text)) <= set(writer))
        )
        return blanked(text, names, " ")

    def _anything_new(
        self, request_id: str, parsed_mails: Sequence[ParsedMail], said: list[str]
    ) -> str | None:
        """The things and people in these mails of which nothing was said with this record."""
        if not self._asks_for_status:  # Any other request has new things to say.
            return self._goods_of_another(request_id, parsed_mails)
        new = list(self._new_words(request_id, parsed_mails, said)) if parsed_mails else []
        if not new or (not self._answered and self._is_their_only_record(request_id)):
            return None
        return ", ".join(dict.fromkeys(word.plain for word in new))

    def _goods_of_another(self, request_id: str, parsed_mails: Sequence[ParsedMail]) -> str | None:
        """The request's words, if it names another record's goods or speaks for someone else."""
        if not parsed_mails or self._is_their_only_record(request_id):
            return None
        text = "\n".join(_texts_of(parsed_mails))
        if named := with_items_in(text, self._sources.recent_of(self._customer)):
            is_this = any(id_key(each.id) == id_key(request_id) for each in named)
            return None if is_this else self._question
        return self._question if speaks_for_another(text, self._language) else None

    def _is_their_only_record(self, request_id: str) -> bool:
        """Whether they have no other record, and write for nobody else.

        Then it holds whatever they ordered.
        """
        newest, records = self._case.newest, self._sources.records_with(request_id)
        return (
            all(is_written_by(record, newest) for record in records)
            and not speaks_for_another(self._case.text[:MAX_SEARCHED], self._language)
            and len(self._sources.choices_for(self._customer)) == 1
        )

    def _new_words(
        self, request_id: str, parsed_mails: Sequence[ParsedMail], said: list[str]
    ) -> Iterator[Word]:
        of_it = [each for each in self._answered if _is_about(each, request_id)]
        of_others = [each for each in self._answered if each not in of_it]
        records = self._sources.records_with(request_id)
        names = [*map(writer_name, parsed_mails), *(record.name for record in records)]
        facts = [fact for record in records for fact in record.facts.values()]
        facts += (item.name for record in records for item in record.details.items)
        known = _stems_of(of_it) - _stems_of(of_others)
        known |= follow_ups.stems_of([*said, *names, *facts])
        for parsed in parsed_mails:
            if not self._keeps_subject(parsed):
                yield from follow_ups.new_in_subject(without_prefixes(own_subject(parsed)), known)
            text = own_text(parsed)[:MAX_SEARCHED]
            yield from follow_ups.new_in_text(text, self._question, known, names, self._language)
            pronouns = list(follow_ups.new_pronouns(text, known, self._language))
            if pronouns and self._writes_for_several_people():
                yield from pronouns

    def _writes_for_several_people(self) -> bool:
        choices = self._sources.choices_for(self._customer)
        records = (record for each in choices for record in self._sources.records_with(each.id))
        return len({record.name or record.id for record in records}) > 1

    def _keeps_subject(self, parsed: ParsedMail) -> bool:
        subject = own_subject(parsed)
        if self._answered:
            answered, _ = without_tags(self._answered[0].subject)
            return bare_subject(subject) == bare_subject(answered)
        return is_confirmation(subject)


def _is_about(earlier: Earlier, request_id: str) -> bool:
    return id_key(earlier.request_id or "") == id_key(request_id)


def _stems_of(answered: Sequence[Earlier]) -> set[str]:
    texts = (f"{each.subject}\n{each.answered_text}"[:MAX_SEARCHED] for each in answered)
    return follow_ups.stems_of(texts)


def _texts_of(parsed_mails: Sequence[ParsedMail]) -> list[str]:
    return [f"{own_subject(each)}\n{own_text(each)[:MAX_SEARCHED]}" for each in parsed_mails]


def _quoted(words: str) -> str:
    return f"“{one_line(words)[:_LONGEST_QUOTE]}”"
