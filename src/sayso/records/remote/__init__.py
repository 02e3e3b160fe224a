"""What the sources that are asked per id share: exact matches, a cache, and knowing of outages."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, BeforeValidator, Field

from sayso.config.records import Columns, FactSettings, RecordSettings
from sayso.config.section import Texts, config_error
from sayso.desk.ids import IdShapes, id_key
from sayso.desk.record import MAX_OF_ONE, Record, SourceMisconfigured, SourceUnavailable
from sayso.mail.addresses import domain_of, is_among, is_named_in
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Unanswered, copy_of
from sayso.records.remote.spellings import LONGEST_ID, Spellings
from sayso.records.rows import cells
from sayso.records.rows.layout import Layout, Row, newest_first

CACHE_SECONDS = 60
CACHE_SIZE = 2000
SAMPLE_SECONDS = 300
BACKOFF_SECONDS = (2, 4, 8, 16, 30, 60)

TRACKING = {
    name: FactSettings(column=name, type="text")
    for name in ("tracking_number", "tracking_url", "carrier")
}


def _are_ids(examples: tuple[str, ...]) -> tuple[str, ...]:
    if not all(id_key(each) and len(each) <= LONGEST_ID for each in examples):
        raise ValueError(f"write ids as the system spells them, in up to {LONGEST_ID} characters")
    return examples


class RemoteSettings(RecordSettings):
    id_examples: Annotated[Texts, AfterValidator(_are_ids)] = Field(default=(), max_length=50)
    """Ids as the system spells them, for a source that cannot list, or for older forms."""
    timeout_seconds: float = Field(default=10, gt=0, le=120)
    """How long to wait for each query or answer."""

    def require_known_ids(self, sample_key: str) -> None:
        """Raise a config error unless something shows what the ids look like."""
        if not (self.id_examples or self.id_pattern):
            fix = f"Set `{sample_key}`, `id_examples` or `id_pattern`."
            raise config_error(
                f"nothing shows what this source's ids look like. {fix}", "id_examples"
            )


def on_top_of(defaults: Columns) -> BeforeValidator:
    """Fill in the default columns, so that a config names only those that differ."""

    def merged(given: Any) -> Any:
        return defaults.model_dump(mode="json") | given if isinstance(given, dict) else given

    return BeforeValidator(merged)


class System(Protocol):
    """The other system. Its answers may hold rows that were not asked for, but no row twice.

    One that can list all of a person's rows also has `all_with_contact(address)`, which raises
    `Unanswered` if some may be missing.
    """

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        """Return every row whose id may be one of these."""

    def with_contact(self, address: str) -> list[Row]:
        """Return that person's rows, newest first, or none if the system cannot tell."""

    def newest(self) -> list[Row] | None:
        """Return some of the newest rows, or None if the system cannot list."""


def without_repeats(answers: Iterable[list[Row]]) -> list[Row]:
    """Join answers, taking each id's rows from the first answer that has it.

    An answer that has one row with some id has them all.
    """
    rows: list[Row] = []
    for answer in answers:
        seen = {cells.record_id(row[0]) for row in rows}
        rows += (row for row in answer if cells.record_id(row[0]) not in seen)
    return rows


@dataclass(frozen=True)
class _Sample:
    """The newest rows, and what they show about the source's columns and ids."""

    rows: list[Row]
    layout: Layout
    shapes: IdShapes
    spellings: Spellings


@dataclass(frozen=True)
class _CacheEntry:
    asked_at: float
    given: str
    answer: tuple[Record, ...] | SourceUnavailable


class RemoteSource:
    """A `RecordSource` that asks a `System` for each id."""

    def __init__(
        self, settings: RemoteSettings, system: System, clock: Clock = SYSTEM_CLOCK
    ) -> None:
        self._settings = settings
        self._system = system
        self._clock = clock
        self._sample: _Sample | None = None
        self._outage: SourceUnavailable | None = None
        self._failed_checks = 0
        self._next_check = clock.now()
        self._checking = threading.Lock()
        self._cache: OrderedDict[str, _CacheEntry] = OrderedDict()
        self._has_failed: set[str] = set()
        self._lock = threading.Lock()

    def id_shapes(self) -> IdShapes:
        return self._current().shapes

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Record]:
        key = id_key(record_id)
        if not 0 < len(key) <= LONGEST_ID:
            return []
        sample = self._current(check_now=fresh and self._outage is not None)
        known = self._cache.get(key)
        if fresh or known is None or not self._still_serves(known, record_id):
            known = self._ask(sample, record_id, known)
        if isinstance(known.answer, SourceUnavailable):
            raise copy_of(known.answer)
        return list(known.answer)

    def of_contact(self, address: str, limit: int) -> list[Record]:
        layout, address = self._current().layout, address.lower()
        answers = map(self._system.with_contact, layout.addresses_standing_for(address))
        records = _records(layout, without_repeats(answers))
        return newest_first(each for each in records if is_named_in(address, each.contacts))[:limit]

    def all_of(self, address: str, *, fresh: bool = True) -> list[Record] | None:
        sample = self._current(check_now=fresh and self._outage is not None)
        key, now = f"of {address}", self._clock.now()  # No id's key has a space.
        known = self._cache.get(key)
        if fresh or known is None or now - known.asked_at >= CACHE_SECONDS:
            try:
                known = _CacheEntry(now, address, tuple(self._list_all(sample, address)))
            except SourceUnavailable as error:
                known = _CacheEntry(now, address, copy_of(error))
            self._remember(key, known)
        if isinstance(known.answer, Unanswered):
            return None
        if isinstance(known.answer, SourceUnavailable):
            raise copy_of(known.answer)
        return list(known.answer)

    def sample(self) -> Iterator[Record]:
        sample = self._current(check_now=True)
        return _records(sample.layout, sample.rows)

    def extent(self) -> None:
        return None

    def warnings(self) -> list[str]:
        """List what the owner should mend, although the system answers."""
        return []

    def _is_found_by(self, row: Row, key: str) -> bool:
        return _key_of(row) == key

    def _list_all(self, sample: _Sample, address: str) -> list[Record]:
        """Ask for all of a contact's records. Raises Unanswered if some may be missing."""
        ask, layout = getattr(self._system, "all_with_contact", None), sample.layout
        if ask is None or domain_of(address) in self._settings.company_domains:
            raise Unanswered("The source cannot be searched for this contact.")
        # A search finds only the text that it is given, so the sample supplies other spellings.
        written = (row[place] for row in sample.rows for place in layout.contact_places)
        seen = sorted(x for x in cells.contacts_in(list(written)) if is_among(address, [x]))
        rows = without_repeats(
            map(ask, dict.fromkeys(layout.addresses_standing_for(address) + seen))
        )
        records = [each for each in _records(layout, rows) if each.has_contact(address)]
        if self._settings.line_items and len(records) <= MAX_OF_ONE:
            # An order's later rows may not name its contact.
            ids = dict.fromkeys(each.id for each in records)
            records = [record for each in ids for record in self._matches(sample, each, each)]
        return newest_first(records)

    def _still_serves(self, known: _CacheEntry, given: str) -> bool:
        # A spelling that was not tried may yet find what another did not.
        is_settled = bool(known.answer) or given in (known.given, id_key(given))
        return is_settled and self._clock.now() - known.asked_at < CACHE_SECONDS

    def _ask(self, sample: _Sample, given: str, before: _CacheEntry | None) -> _CacheEntry:
        key, asked_at = id_key(given), self._clock.now()
        found_before = before.answer if before and isinstance(before.answer, tuple) else ()
        try:
            records = self._matches(sample, given, found_before[0].id if found_before else "")
        except SourceUnavailable as error:
            self._note_failure(key, error)
            return self._remember(key, _CacheEntry(asked_at, given, copy_of(error)))
        self._has_failed.discard(key)
        if not records and (found_before or sample.spellings.knows(key)):
            self._current(check_now=True)  # All may be gone, as in the middle of an import.
        return self._remember(key, _CacheEntry(asked_at, given, tuple(records)))

    def _matches(self, sample: _Sample, given: str, found_as: str = "") -> list[Record]:
        rows, key = self._system.with_id(sample.spellings.of(given, found_as)), id_key(given)
        return sample.layout.records([row for row in rows if self._is_found_by(row, key)])

    def _remember(self, key: str, known: _CacheEntry) -> _CacheEntry:
        with self._lock:
            other = self._cache.pop(key, known)
            self._cache[key] = other if other.asked_at > known.asked_at else known
            if len(self._cache) > CACHE_SIZE:
                self._cache.popitem(last=False)
        return known

    def _note_failure(self, key: str, error: SourceUnavailable) -> None:
        if isinstance(error, Unanswered):
            return
        if key in self._has_failed:
            # One id that always fails must not stop the others, so a check decides.
            self._next_check = self._clock.now()
            return
        if len(self._has_failed) >= CACHE_SIZE:
            self._has_failed.clear()
        self._has_failed.add(key)
        self._begin_outage(error)

    def _begin_outage(self, error: SourceUnavailable) -> None:
        with self._lock:
            wait = BACKOFF_SECONDS[min(self._failed_checks, len(BACKOFF_SECONDS) - 1)]
            self._outage, self._next_check = copy_of(error), self._clock.now() + wait

    def _current(self, *, check_now: bool = False) -> _Sample:
        """Return the sample, after a health check if one is due. Raises during an outage.

        While one thread checks, the others go on with what is known.
        """
        must_wait = check_now or (self._sample is None and self._outage is None)
        if self._checking.acquire(blocking=must_wait):
            try:
                if check_now or self._clock.now() >= self._next_check:
                    self._check()
            finally:
                self._checking.release()
        if outage := self._outage:
            raise copy_of(outage)
        assert self._sample is not None
        return self._sample

    def _check(self) -> None:
        try:
            sample = self._new_sample()
            self._try_a_lookup(sample)
        except SourceUnavailable as error:
            self._begin_outage(error)
            self._failed_checks += 1
            return
        with self._lock:
            if self._outage:
                self._cache.clear()
            self._sample, self._outage, self._failed_checks = sample, None, 0
            self._next_check = self._clock.now() + SAMPLE_SECONDS

    def _new_sample(self) -> _Sample:
        rows = [row for row in self._system.newest() or () if _key_of(row)]
        if not rows and self._sample and self._sample.rows and not self._settings.may_shrink:
            fix = "If that is as it should be, set `may_shrink`."
            raise SourceUnavailable(f"The source has lost all its records. {fix}")
        ids = [*self._settings.id_examples, *(cells.record_id(row[0]) for row in rows)]
        layout = Layout(self._settings, lambda: rows)
        shapes = layout.shapes(ids)
        return _Sample(rows, layout, shapes, Spellings(ids, shapes.pattern))

    def _try_a_lookup(self, sample: _Sample) -> None:
        """Raise if a listed record is not found, as then every id would seem not to exist."""
        # The oldest too, since the newest may not be searchable yet.
        listed = [cells.record_id(row[0]) for row in sample.rows[:1] + sample.rows[-1:]]
        with suppress(Unanswered):
            if not listed:
                self._matches(sample, (*self._settings.id_examples, "0")[0])
            elif not any(self._matches(sample, each) for each in listed):
                raise SourceMisconfigured(
                    "The source lists records that it does not find by their id. Check that "
                    "`columns.id` is what the lookup searches."
                )


def _key_of(row: Row) -> str:
    return id_key(cells.record_id(row[0]))


def _records(layout: Layout, rows: Iterable[Row]) -> Iterator[Record]:
    by_key: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_key[_key_of(row)].append(row)
    return (record for key, same in by_key.items() if key for record in layout.records(same))
