"""The cache, the backoff and the spellings that all sources asked per id share."""

import re

import pytest

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records import remote
from sayso.records.remote import RemoteSettings, RemoteSource
from sayso.records.remote.spellings import Spellings
from tests.support.record_sources import StillClock


class Rows:
    def __init__(self):
        self.statuses = {"A-1": "open", "A-2": "open"}
        self.failing = set()  # Ids, or "list".
        self.asked = []

    def with_id(self, spellings):
        self._note(spellings[0])
        return [row for row in self._rows() if row[0] in spellings]

    def newest(self):
        self._note("list")
        return self._rows()

    def _rows(self):
        return [[each, status, "ada@customer.example"] for each, status in self.statuses.items()]

    def _note(self, question):
        self.asked.append(question)
        if question in self.failing:
            raise SourceUnavailable("It is down.")


@pytest.fixture
def clock():
    return StillClock()


@pytest.fixture
def rows():
    return Rows()


@pytest.fixture
def source(rows, clock):
    columns = {"id": "id", "status": "status", "contacts": "email"}
    source = RemoteSource(RemoteSettings(kind="any", columns=columns), rows, clock)
    source.id_shapes()
    rows.asked.clear()
    return source


def status(source, **how):
    return source.lookup("A2", **how)[0].status


def is_up(source):
    try:
        return bool(source.id_shapes())
    except SourceUnavailable:
        return False


def test_a_recheck_every_second_asks_once_a_minute(source, rows, clock):
    for _ in range(120):
        source.id_shapes()
        source.lookup("A2", fresh=False)
        source.lookup("A9", fresh=False)
        clock.sleep(1)
    assert rows.asked == ["A-2", "A-9"] * 2


def test_a_fresh_lookup_renews_the_cache(source, rows):
    assert status(source, fresh=False) == "open"
    rows.statuses["A-2"] = "closed"
    assert [status(source, fresh=x) for x in (False, True, False)] == ["open", "closed", "closed"]


def test_the_cache_forgets_the_oldest_answer(source, rows, monkeypatch):
    monkeypatch.setattr(remote, "CACHE_SIZE", 2)
    for number in (1, 2, 3, 3, 1):
        source.lookup(f"A{number}", fresh=False)
    assert rows.asked == ["A-1", "A-2", "A-3", "A-1"]


def test_a_miss_by_key_does_not_hide_an_odd_spelling(source, rows):
    rows.statuses["B/7"] = "open"
    assert source.lookup("B7", fresh=False) == []
    assert len(source.lookup("B/7", fresh=False)) == len(source.lookup("B7")) == 1


def test_a_new_form_of_id_is_learnt_within_minutes(source, rows, clock):
    rows.statuses["RMA/1001"] = "open"
    assert source.id_shapes().prefixes == {"A"}
    clock.sleep(remote.SAMPLE_SECONDS)
    assert source.id_shapes().prefixes == {"A", "RMA"}


def test_a_system_that_is_down_is_asked_less_and_less_often(source, rows, clock):
    rows.failing = {"list", "A-2"}
    asked_at = []
    for second in range(200):
        rows.asked.clear()
        with pytest.raises(SourceUnavailable, match="down"):
            source.lookup("A2", fresh=False)
        asked_at += [second] * len(rows.asked)
        clock.sleep(1)
    assert asked_at == [0, 2, 4, 8, 16, 32, 62, 122, 182]

    rows.failing = set()
    assert not is_up(source)
    assert status(source, fresh=True) == "open"
    assert is_up(source)


def test_one_id_that_always_fails_stops_the_others_only_once(source, rows, clock):
    rows.failing, down = {"A-9"}, 0
    for _ in range(200):
        with pytest.raises(SourceUnavailable):
            source.lookup("A9", fresh=False)
        down += not is_up(source)
        clock.sleep(1)
    assert (down, rows.asked.count("A-9")) == (2, 5)


def test_a_lookup_that_cannot_find_what_is_listed_is_a_mistake(source, rows):
    rows.with_id = lambda spellings: []
    with pytest.raises(SourceMisconfigured, match="does not find by their id"):
        source.lookup("A2")


@pytest.mark.parametrize(
    ("known", "given", "expected"),
    [
        (["SO-20417"], "SO20999", ["SO-20999", "SO20999"]),
        (["SO-20417"], "so 20999", ["SO-20999", "so 20999"]),
        (["SO-20417"], "SO-20999", ["SO-20999"]),
        (["SO-100000"], "SO99999", ["SO-99999", "SO99999"]),
        (["SO-20417", "PO/20417"], "PO20999", ["PO/20999", "PO20999"]),
        (["SO-20417"], "1234567", ["1234567"]),
        (["#1001"], "999", ["#999", "999"]),
        (["#1001"], "0042", ["#0042", "0042"]),
        (["Inv.2026/0042"], "INV20250007", ["Inv.2025/0007", "INV20250007"]),
        (["1042-1"], "9981", ["998-1", "9981"]),
        (["3f2a-9c01"], "AB77C0DE", ["ab77-c0de", "AB77C0DE"]),
        (["SO-20417"], "SO\0-1", ["SO-1", "SO1"]),
    ],
)
def test_an_id_is_spelled_like_those_on_record(known, given, expected):
    assert Spellings(known).of(given) == expected


def test_without_examples_the_pattern_shows_the_spelling():
    assert Spellings([], re.compile(r"SO-\d+")).of("SO20417") == ["SO-20417", "SO20417"]


def test_a_source_with_many_forms_is_asked_in_few():
    assert len(Spellings(f"A{mark}1" for mark in "-/_.:+ ").of("A2")) == 4
