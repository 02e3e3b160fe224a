"""Describes a record source or one record, for `sayso records`, `init` and `doctor`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from itertools import islice
from textwrap import indent

from sayso.config import Config
from sayso.config.records import RecordSettings
from sayso.desk.decision import Desk
from sayso.desk.ids import id_key
from sayso.desk.playbooks.request import Request, Stop
from sayso.desk.reasons import Reason
from sayso.desk.record import Record, RecordSource
from sayso.desk.sources import Match
from sayso.records import file
from sayso.records.column_guessing import Column, Sheet
from sayso.records.detail_guessing import guess_details
from sayso.records.remote import RemoteSource
from sayso.records.rows.layout import column_key
from sayso.records.tables.parser import rows_by_sheet

_EXAMPLES = 10
_STATUSES = 30


class Survey:
    """Counts a source's id shapes, statuses and faulty records."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.shapes: Counter[str] = Counter()
        self.statuses: Counter[str] = Counter()
        self.example_of: dict[str, Record] = {}
        self.faults = {name: _Tally() for name in ("Duplicate ids", "No contact", "No status")}
        self._seen: Counter[str] = Counter()
        for record in records:
            self._add(record)

    def _add(self, record: Record) -> None:
        self.shapes[re.sub(r"\d", "9", record.id)] += 1
        self._seen[key := id_key(record.id)] += 1
        if self._seen[key] == 2:
            self.faults["Duplicate ids"].add(record.id)
        if not record.contacts:
            self.faults["No contact"].add(record.id)
        for name, fact in record.declared.items():
            if fact.problem:
                self.faults.setdefault(f"{{{name}}} {fact.problem}", _Tally()).add(record.id)
        for name, problem in record.details.unreadable.items():
            self.faults.setdefault(f"`{name}` {problem}", _Tally()).add(record.id)
        if not record.status:
            self.faults["No status"].add(record.id)
            return
        self.statuses[status := record.status.casefold()] += 1
        if len(self.example_of) < _STATUSES:
            self.example_of.setdefault(status, record)


def describe_source(
    config: Config,
    sources: Mapping[str, RecordSource],
    name: str,
    replies: int = _STATUSES,
    left_out: Mapping[str, Column] | None = None,
) -> Iterator[str]:
    """Yields the lines of `sayso records check`, with up to `replies` sample replies a desk.

    `left_out` are the columns that `init` did not take for the details which they may hold.
    """
    settings, source = config.records[name], sources[name]
    extent, survey = source.extent(), Survey(source.sample())
    count = f"{survey.shapes.total():,} records"
    yield f"{name} ({settings.kind}): {count if extent else f'a sample of {count}'}"
    if extent and extent.saved_at:
        yield f"  Saved: {extent.saved_at:%Y-%m-%d %H:%M %Z}"
    yield "  Columns (no other is read):"
    yield from (f"    {meaning}: {column}" for meaning, column in _columns(settings))
    if extent and extent.side_columns:
        yield f"    cancellations and refunds: {', '.join(extent.side_columns)}"
    unread = (
        _unread_details(settings) if left_out is None else {k: [c] for k, c in left_out.items()}
    )
    if unread:
        yield "  Not read. If a column means just this, add its line to `columns`:"
        yield from (f"    {key}: {_as_yaml(columns)}" for key, columns in unread.items())
    shapes = (f"{shape} ({n:,})" for shape, n in survey.shapes.most_common(_EXAMPLES))
    yield f"  Id shapes: {settings.id_pattern or ', '.join(shapes) or 'none'}"
    yield from (f"  {fault}: {tally}" for fault, tally in survey.faults.items())
    if isinstance(source, RemoteSource):
        yield from (f"  {warning}" for warning in source.warnings())
    today = config.working_hours.day_of(datetime.now(UTC))
    for desk_name in (each for each, desk in config.desks.items() if name in desk.records):
        desk = Desk(desk_name, config, sources)
        desk.replies.check()
        examples = survey.example_of if "status" in desk.playbooks.enabled else {}
        for status, record in islice(examples.items(), replies):
            yield f"\n  Desk {desk_name}, status '{record.status}' ({survey.statuses[status]:,}):"
            yield indent(_sample_reply(desk, record, today), "    | ", lambda _: True)
    if len(survey.statuses) > _STATUSES:
        yield f"\n  There are {len(survey.statuses):,} statuses. Is that the right column?"


def describe_match(match: Match) -> Iterator[str]:
    """Yields the lines of `sayso records lookup` for one record."""
    record = match.record
    yield f"{record.id} (in {match.source})"
    yield f"  contacts: {', '.join(record.contacts) or '(none)'}"
    for name, value in record.facts.items():
        problem = record.declared[name].problem if name in record.declared else None
        yield f"  {name}: {value or '(empty)'}{f' (unusable: it {problem})' if problem else ''}"
    for name, value in record.details.as_text().items():
        if problem := record.details.unreadable.get(name):
            yield f"  {name}: (unusable: it {problem})"
        elif value:
            yield f"  {name}: {value}"


@dataclass
class _Tally:
    """Counts the records with one fault, and keeps the first few ids."""

    count: int = 0
    ids: list[str] = field(default_factory=list)

    def add(self, record_id: str) -> None:
        self.count += 1
        if len(self.ids) < _EXAMPLES:
            self.ids.append(record_id)

    def __str__(self) -> str:
        more = ", ..." if self.count > len(self.ids) else ""
        return f"{self.count:,} ({', '.join(self.ids)}{more})" if self.count else "none"


def _columns(settings: RecordSettings) -> Iterator[tuple[str, str]]:
    for meaning, column in settings.columns:
        if column:
            yield meaning, column if isinstance(column, str) else ", ".join(column)
    for name, fact in settings.facts.items():
        yield f"{{{name}}}", f"{fact.column} ({fact.type})"


def _unread_details(settings: RecordSettings) -> dict[str, list[Column]]:
    """Guesses the details of a file on disk whose config names none."""
    if (
        not isinstance(settings, file.Settings)
        or not settings.path
        or settings.columns.of_details()
    ):
        return {}
    data, named = settings.path.read_bytes(), settings.columns
    for name, rows in rows_by_sheet(data, settings.sheet, settings.encoding, "").items():
        sheet = Sheet.of(name, rows)
        by_key = {column_key(each.name): each for each in sheet.columns}
        ids, statuses = (by_key.get(column_key(each)) for each in (named.id, named.status))
        if ids and statuses:
            return guess_details(sheet, {"id": ids, "status": statuses}).columns
    return {}


def _as_yaml(columns: list[Column]) -> str:
    names = [each.name for each in columns]
    return json.dumps(names if len(names) > 1 else names[0], ensure_ascii=False)


def _sample_reply(desk: Desk, record: Record, today: date) -> str:
    replies, language = desk.replies, desk.settings.language
    if replies.needs_a_person(record.status):
        return "Always stops for a person."
    if not replies.has_words_for(record):
        return f"{record.id} would stop. {Reason.UNKNOWN_STATUS.words}"
    reply = desk.playbooks.answer(Request(("status",), language, today, today, record.name, record))
    if isinstance(reply, Stop):
        return f"{record.id} would stop. {reply.note or reply.reason.words}"
    return reply.text
