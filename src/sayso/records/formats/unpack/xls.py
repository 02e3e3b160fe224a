"""An xls sheet's number formats, from the records of Excel 97 to 2003 (MS-XLS, in MS-CFB)."""

import struct
from collections.abc import Iterator, Sequence

from sayso.records.formats.unpack import Position
from sayso.records.formats.unpack.number_formats import BUILT_IN, Formatter, formatter_of

_BOF, _EOF, _SHEET, _FORMAT, _STYLE = 0x809, 0x0A, 0x85, 0x41E, 0xE0
_PASSWORD = 0x2F
_NUMBER_CELLS, _SEVERAL_NUMBERS = (0x203, 0x27E, 0x06), 0xBD
_LAST_SECTOR = 0xFFFFFFFA
_SMALL_STREAM, _SMALL_SECTOR = 4096, 64


def is_encrypted(data: bytes) -> bool:
    records = _records(_Container(data).stream("Workbook"), 0)
    return any(kind == _PASSWORD for kind, _ in records)


def formatters(data: bytes, sheet: str) -> dict[Position, Formatter]:
    stream = _Container(data).stream("Workbook")
    codes, formats, start = dict(BUILT_IN), [], len(stream)
    for kind, body in _records(stream, 0):
        if kind == _FORMAT:
            number, length = struct.unpack_from("<HH", body)
            codes[number] = _text(body[4:], length)
        elif kind == _STYLE:
            formats.append(struct.unpack_from("<H", body, 2)[0])
        elif kind == _SHEET and _text(body[7:], body[6]) == sheet:
            (start,) = struct.unpack_from("<I", body)
    styles = {place: formatter_of(codes.get(number, "")) for place, number in enumerate(formats)}
    return {
        position: formatter
        for position, style in _number_cells(stream, start)
        if (formatter := styles.get(style))
    }


def _number_cells(stream: bytes, start: int) -> Iterator[tuple[Position, int]]:
    for kind, body in _records(stream, start):
        if kind in _NUMBER_CELLS:
            row, column, style = struct.unpack_from("<3H", body)
            yield (row, column), style
        elif kind == _SEVERAL_NUMBERS:
            row, first = struct.unpack_from("<2H", body)
            for column, (style, _) in enumerate(struct.iter_unpack("<HI", body[4:-2]), first):
                yield (row, column), style


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Of the part that begins here, without those of a chart inside it."""
    depth = 0
    while at + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, at)
        depth += (kind == _BOF) - (kind == _EOF)
        if depth <= 0:
            return
        if depth == 1:
            yield kind, stream[at + 4 : at + 4 + length]
        at += 4 + length


def _text(body: bytes, length: int) -> str:
    if body[0] & 1:
        return body[1 : 1 + 2 * length].decode("utf-16-le", "replace")
    return body[1 : 1 + length].decode("latin-1")


class _Container:
    """A small file system: each stream is a chain of sectors, linked through a table."""

    def __init__(self, data: bytes) -> None:
        self._size = 1 << struct.unpack_from("<H", data, 30)[0]
        self._sectors = data[self._size :]
        self._directory, self._small_table, more = struct.unpack_from("<I8xI4xI", data, 48)
        places = list(_numbers(data[76:512]))
        while more < _LAST_SECTOR and len(places) * self._size < len(data):
            *listed, more = _numbers(self._sector(more))
            places += listed
        self._table = _numbers(b"".join(self._sector(at) for at in places if at < _LAST_SECTOR))

    def stream(self, name: str) -> bytes:
        """Empty if there is none, as in the files of Excel 95."""
        entries = list(struct.iter_unpack("<64s52xII4x", self._read(self._directory)))
        for label, first, length in entries:
            if label.decode("utf-16-le", "replace").partition("\0")[0].lower() == name.lower():
                if length >= _SMALL_STREAM:
                    return self._read(first)[:length]
                table, sectors = _numbers(self._read(self._small_table)), self._read(entries[0][1])
                return _chain(sectors, _SMALL_SECTOR, table, first)[:length]
        return b""

    def _sector(self, place: int) -> bytes:
        return self._sectors[place * self._size : (place + 1) * self._size]

    def _read(self, first: int) -> bytes:
        return _chain(self._sectors, self._size, self._table, first)


def _chain(sectors: bytes, size: int, table: Sequence[int], place: int) -> bytes:
    parts: list[bytes] = []
    while place < len(table) and len(parts) < len(table):  # A damaged chain may be a ring.
        parts.append(sectors[place * size : (place + 1) * size])
        place = table[place]
    return b"".join(parts)


def _numbers(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)
