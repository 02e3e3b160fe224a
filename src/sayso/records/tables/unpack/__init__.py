"""The process that unpacks one workbook: its bytes go in, and its sheets or one word come out.

A cell comes out as text, a float, the bytes of a date or time in ISO form, or UNCALCULATED.
"""

import marshal
from collections.abc import Iterator
from typing import NamedTuple

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
UNCALCULATED = None

MAX_UNPACKED_BYTES = 400 * 1024 * 1024
MAX_CELLS = 10_000_000  # From A1 to the last filled cell of a sheet.
MAX_MEMORY_BYTES = 1024**3

Position = tuple[int, int]  # Row and column, from zero.


class Refusal(Exception):
    """The workbook cannot be read. Its one word is a key of `workbook._PROBLEMS`."""


class Sheet(NamedTuple):
    name: str
    is_hidden: bool
    chunks: list[bytes]  # Rows stay packed until they are read.

    def rows(self) -> Iterator[list[object]]:
        for chunk in self.chunks:
            yield from marshal.loads(chunk)


def is_named(sheet: str, name: str) -> bool:
    return sheet.strip().casefold() == name.strip().casefold()
