"""A desk's sources of records, asked as one."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from sayso.desk.ids import FoundId, find_ids, id_key
from sayso.desk.record import Record, RecordSource, SourceUnavailable, all_of, why_hidden

MAX_CHOICES = 5
MAX_LOOKUPS = 50  # For one mail and source. Each may be a call to someone's API.


@dataclass(frozen=True)
class Match:
    """A record, and the name of the source that has it."""

    source: str
    record: Record


@dataclass(frozen=True)
class Choice:
    """One of a sender's records, for a reviewer's eyes."""

    id: str
    status: str
    made_on: str | None = None


class Sources:
    def __init__(self, sources: Mapping[str, RecordSource]) -> None:
        self.by_name = sources

    def ids_in(self, subject: str, text: str) -> tuple[FoundId, ...]:
        """The ids that a mail cites. Two numbers of one record get the same key."""
        on_record: dict[str, str] = {}
        found = dict.fromkeys(
            replace(each, key=on_record.get(each.key, each.key))
            for source in self.by_name.values()
            for each in find_ids(
                subject, text, source.id_shapes(), _existence_test(source, on_record)
            )
        )
        if len(self.by_name) == 1:
            return tuple(found)
        # One source's "SO 20417" is an unknown "20417" to the next.
        keys = set(on_record.values())
        real = [each.typed for each in found if each.key in keys]
        return tuple(
            each
            for each in found
            if each.key in keys or not any(_is_part(each.typed, typed) for typed in real)
        )

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Match]:
        """The records with this id in every source.

        Raises `SourceUnavailable` if there is none, and a source may be hiding it.
        """
        matches = [
            Match(name, record)
            for name, source in self.by_name.items()
            for record in source.lookup(record_id, fresh=fresh)
        ]
        for source in () if matches else self.by_name.values():
            if reason := why_hidden(source, record_id):
                raise SourceUnavailable(reason)
        return matches

    def is_of(self, record_id: str, address: str) -> bool:
        """Whether a record with this id has the address as a contact."""
        return any(record.has_contact(address) for record in self.records_with(record_id))

    def all_of(self, address: str, *, fresh: bool = True) -> list[Record] | None:
        """Every record of a contact just now, or None if some source cannot list them all.

        Without `fresh`, a remote source may answer as it did a little while ago. Raises
        `SourceUnavailable`.
        """
        records: list[Record] = []
        for source in self.by_name.values() if address else ():
            if (theirs := all_of(source, address, fresh=fresh)) is None:
                return None
            records += theirs
        return records

    def recent_of(self, address: str) -> list[Record]:
        """A contact's newest records, newest first. A source that is down lists none."""
        records: list[Record] = []
        for source in self.by_name.values() if address else ():
            with suppress(SourceUnavailable):
                records += source.of_contact(address, MAX_CHOICES)
        return sorted(records, key=lambda record: record.made_on or date.min, reverse=True)

    def choices_for(self, address: str) -> tuple[Choice, ...]:
        """Those records, for a reviewer to pick from."""
        return choices_of(self.recent_of(address))

    def records_with(self, record_id: str, *, fresh: bool = False) -> list[Record]:
        """The records with this id, by default cached: enough to tell what a mail is about."""
        sources = self.by_name.values()
        return [record for source in sources for record in source.lookup(record_id, fresh=fresh)]


def choices_of(records: list[Record]) -> tuple[Choice, ...]:
    choices = (Choice(r.id, r.status, str(r.made_on) if r.made_on else None) for r in records)
    return tuple(dict.fromkeys(choices))[:MAX_CHOICES]


def _existence_test(source: RecordSource, on_record: dict[str, str]) -> Callable[[str], bool]:
    """A test of whether the source has an id, which fills `on_record` as it is used.

    That maps each key found to the key of its record's own id. The two differ where a source also
    knows a record by another number, such as a confirmation's.
    """
    asked: set[str] = set()

    def exists(key: str) -> bool:
        asked.add(key)
        # Past the limit every number counts, and so the mail stops for naming several.
        is_past_limit = len(asked) > MAX_LOOKUPS
        ids = [key] if is_past_limit else [each.id for each in source.lookup(key, fresh=False)]
        if ids:
            on_record[key] = id_key(ids[0]) if len(ids) == 1 else key
        return bool(ids)

    return exists


def _is_part(typed: str, whole: str) -> bool:
    before, found, after = whole.partition(typed)
    return bool(found) and not (before[-1:].isdigit() or after[:1].isdigit())
