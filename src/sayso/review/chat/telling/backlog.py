"""All that waits for the readers of one chat, and how much of it they have been shown."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from heapq import nsmallest

from sayso.review.chat.standing import Authority, Need, Standing


class Place(Enum):
    HELD = auto()
    SHOWN = auto()
    LEFT = auto()  # Shown, and a reviewer has been at work since. It is no part of a flood.
    FOR_DIGEST = auto()
    LISTED = auto()  # A digest has counted it.


@dataclass(frozen=True)
class Entry:
    key: str
    need: Need
    place: Place
    since: datetime
    authority: Authority
    rank: int

    @property
    def turn(self) -> tuple[int, datetime, str]:
        return self.rank, self.since, self.key


class Backlog:
    def __init__(self, threshold: int) -> None:
        self.alerts: dict[str, None] = {}  # Those that were held back, oldest first.
        self.for_digest: dict[str, None] = {}
        self.has_changed = True
        self.has_grown = False  # Since a summary last pinged.
        self._threshold = threshold
        self._entries: dict[str, Entry] = {}
        self._turns: list[tuple[int, datetime, str]] = []
        self._places: Counter[Place] = Counter()
        self._needs: Counter[tuple[Place, Need]] = Counter()

    @property
    def is_small(self) -> bool:
        return self._places[Place.HELD] + self._places[Place.SHOWN] <= self._threshold

    @property
    def has_held(self) -> bool:
        return bool(self.alerts or self._turns)

    @property
    def needs_a_summary(self) -> bool:
        return bool(self.alerts or (self._turns and not self.is_small))

    def count(self, *needs: Need, place: Place | None = None) -> int:
        places = [place] if place else list(Place)
        return sum(self._needs[where, need] for where in places for need in needs)

    def may_come_singly(self, key: str) -> bool:
        entry = self._entries.get(key)
        is_ready = entry is not None and entry.place is Place.HELD and entry.need is not Need.COMING
        return is_ready and self.is_small

    def since(self, key: str) -> datetime:
        return self._entries[key].since

    def held(self) -> Iterator[Entry]:
        """Known customers' cards, then their stops, then the rest; each the oldest first."""
        return (self._entries[key] for _, _, key in self._turns)

    def oldest(self, limit: int) -> list[str]:
        waiting = (each for each in self._entries.values() if each.need is not Need.LAPSED)
        return [each.key for each in nsmallest(limit, waiting, key=lambda each: each.since)]

    def put(self, standing: Standing, place: Place) -> None:
        before = self._entries.get(standing.key)
        if place is Place.SHOWN and before and before.place is Place.LEFT:
            place = Place.LEFT
        need, is_known = standing.need, standing.item and standing.item.is_known
        rank = 2 if not is_known else 1 if need is Need.STOP else 0
        self._set(Entry(standing.key, need, place, standing.since, standing.authority, rank))

    def note_a_reviewer_acted(self) -> None:
        if self._places[Place.SHOWN]:
            for entry in [each for each in self._entries.values() if each.place is Place.SHOWN]:
                self._set(replace(entry, place=Place.LEFT))

    def note_coming(self, key: str) -> None:
        """It keeps its place, or a backlog that is being drafted again would look small."""
        if entry := self._entries.get(key):
            self._set(replace(entry, need=Need.COMING))

    def hold_alert(self, seq: str) -> None:
        self.alerts[seq] = None
        self.has_changed = self.has_grown = True

    def drop_alert(self, seq: str) -> None:
        self.alerts.pop(seq, None)
        self.has_changed = True

    def drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._tally(entry, -1)
            self.for_digest.pop(key, None)
            if entry.place is Place.HELD:
                del self._turns[bisect_left(self._turns, entry.turn)]

    def _set(self, entry: Entry) -> None:
        if (before := self._entries.get(entry.key)) == entry:
            return
        self.drop(entry.key)
        self._entries[entry.key] = entry
        self._tally(entry, 1)
        if entry.place is Place.FOR_DIGEST:
            self.for_digest[entry.key] = None
        elif entry.place is Place.HELD:
            insort(self._turns, entry.turn)
            self.has_grown |= before is None or before.place is not Place.HELD

    def _tally(self, entry: Entry, change: int) -> None:
        self._places[entry.place] += change
        self._needs[entry.place, entry.need] += change
        self.has_changed = True
