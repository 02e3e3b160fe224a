"""The header block of a mail or part, split into its fields.

The standard library ends the block at the first malformed line and so loses every field below it.
"""

import re
from dataclasses import dataclass

from sayso.mail.decoding import decode_text, decode_words

MAX_HEADER_BYTES = 200_000

_FIELD = re.compile(rb"([!-9;-~]{1,200})[ \t]*:")
_WELL_KNOWN = re.compile(
    rb"^(?:from|to|subject|date|message-id|mime-version|content-[a-z-]{1,30}|x-[a-z-]{1,60}):",
    re.IGNORECASE | re.MULTILINE,
)
_CHARSET = re.compile(rb"charset=\"?([\w-]{1,40})", re.IGNORECASE)


@dataclass(frozen=True)
class Fields:
    """Unfolded values by lower-case name, topmost first. Encoded words are still encoded."""

    values: dict[str, list[bytes]]

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def all(self, name: str) -> list[str]:
        charset = self._body_charset()
        return [_decode(value, charset) for value in self.values.get(name, [])]

    def first(self, name: str) -> str:
        value = self.values.get(name, [b""])[0]
        return _decode(value, self._body_charset(), guess=name == "subject")

    def text(self, name: str) -> str:
        return decode_words(self.first(name))

    def _body_charset(self) -> str | None:
        label = _CHARSET.search(self.values.get("content-type", [b""])[0], 0, 2_000)
        return label[1].decode() if label and not label[1].lower().startswith(b"utf") else None


def read_fields(raw: bytes) -> Fields:
    """Of a whole mail, or of its beginning."""
    return split_fields(with_plain_newlines(raw[:MAX_HEADER_BYTES]))[0]


def with_plain_newlines(raw: bytes) -> bytes:
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    if b"\n" not in raw:
        return raw.replace(b"\r", b"\n")
    return raw.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")


def split_fields(data: bytes, start: int = 0, end: int | None = None) -> tuple[Fields, int]:
    """The fields of `data[start:end]`, and the offset of its body."""
    end = len(data) if end is None else end
    if data.startswith(b"\n", start, end):
        return Fields({}), start + 1
    blank_line = data.find(b"\n\n", start, end)
    block = data[start : min(end if blank_line < 0 else blank_line, start + MAX_HEADER_BYTES)]
    last_known = max((field.start() for field in _WELL_KNOWN.finditer(block)), default=-1)

    folded: list[tuple[str, list[bytes]]] = []
    offset = 0
    for line in block.split(b"\n"):
        if field := _FIELD.match(line):
            folded.append((field[1].decode().lower(), [line[field.end() :]]))
        elif folded and line.startswith((b" ", b"\t")):
            folded[-1][1].append(line)
        elif offset > last_known:  # No broken fold, but a body without its blank line.
            return _unfold(folded), start + offset
        elif folded:
            folded[-1][1].append(b" " + line)
        offset += len(line) + 1
    return _unfold(folded), min(start + offset + 1, end)


def _unfold(folded: list[tuple[str, list[bytes]]]) -> Fields:
    values: dict[str, list[bytes]] = {}
    for name, lines in folded:
        values.setdefault(name, []).append(b"".join(lines).strip())
    return Fields(values)


def _decode(value: bytes, body_charset: str | None, *, guess: bool = False) -> str:
    """Raw 8-bit headers are UTF-8 or, from older clients, in the charset of the body."""
    if value.isascii() and b"\x1b" not in value:
        return value.decode()
    return decode_text(value, body_charset, guess=guess)
