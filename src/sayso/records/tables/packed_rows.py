"""Many rows in little memory. As lists in a dict, a million would take ten times as much."""

import marshal
import re
import zlib
from array import array
from collections.abc import Iterator
from itertools import chain

from sayso.records.rows.layout import Row

_ROWS_PER_BLOCK = 32  # A lookup unpacks one block.


class PackedRows:
    """Append rows of text and floats, call `finish` once, and from then on only read."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._pending: list[Row] = []
        self._hashes = array("q")
        self._first_in_bucket = array("i")
        self._next_in_bucket = array("i")

    def __len__(self) -> int:
        return len(self._hashes)

    def __getitem__(self, place: int) -> Row:
        block, within = divmod(place, _ROWS_PER_BLOCK)
        return _rows_in(self._blocks[block])[within]

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(map(_rows_in, self._blocks))

    def append(self, key: str, row: Row) -> None:
        self._hashes.append(hash(key))
        self._pending.append(row)
        if len(self._pending) == _ROWS_PER_BLOCK:
            self._pack()

    def finish(self) -> None:
        self._pack()
        buckets, hashes = 2 * len(self) + 1, self._hashes
        first = self._first_in_bucket = array("i", [-1]) * buckets
        following = self._next_in_bucket = array("i", [-1]) * len(self)
        for place in reversed(range(len(self))):
            bucket = hashes[place] % buckets
            following[place] = first[bucket]
            first[bucket] = place

    def places_of(self, key: str) -> Iterator[int]:
        """In order. Two keys can share a hash, so the caller compares them."""
        wanted = hash(key)
        place = self._first_in_bucket[wanted % len(self._first_in_bucket)]
        while place >= 0:
            if self._hashes[place] == wanted:
                yield place
            place = self._next_in_bucket[place]

    def places_holding(self, pattern: str) -> Iterator[int]:
        """Of rows in which this lower-case ASCII expression is found, in any case."""
        in_block, in_cell = re.compile(pattern.encode()).search, re.compile(pattern).search
        for number, block in enumerate(self._blocks):
            if in_block(zlib.decompress(block).lower()):
                rows = enumerate(_rows_in(block), number * _ROWS_PER_BLOCK)
                yield from (at for at, row in rows if any(in_cell(str(c).lower()) for c in row))

    def _pack(self) -> None:
        self._blocks.append(zlib.compress(marshal.dumps(self._pending), 1))
        self._pending = []


def _rows_in(block: bytes) -> list[Row]:
    rows: list[Row] = marshal.loads(zlib.decompress(block))
    return rows
