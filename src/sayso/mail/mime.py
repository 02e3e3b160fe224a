"""A mail as a tree of parts, built within fixed limits."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from urllib.parse import unquote_to_bytes

from sayso.mail.decoding import clean, clean_line, decode_base64, decode_text, decode_words
from sayso.mail.fields import MAX_HEADER_BYTES, Fields, split_fields, with_plain_newlines
from sayso.mail.message import UnreadableMail

MAX_NESTING = 30
MAX_PARTS = 2_000
MAX_PART_HEADER_BYTES = 1_000_000  # Of all parts together.
# What is handled one by one: delimiters, and padded or uuencoded lines. 25 MB of honest lines fit.
MAX_FRAGMENTS = 1_000_000

_MAIL_FIELD = re.compile(r"from|to|subject|date|message-id|received|mime-version|content-.+")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_PARAMETER = re.compile(
    r'[;\s]([\w-]{1,40})(?:\*(\d{1,3}))?(\*)?\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;]*))'
)
_NEXT_PARAMETER = re.compile(r"\s(?:[\w-]{1,40}=|\(.{0,80}\)$)")
_LIKELY_BOUNDARY = re.compile(rb"^--(\S{1,200})\nContent-", re.IGNORECASE | re.MULTILINE)
_META_CHARSET = re.compile(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]{1,40})", re.IGNORECASE)
_BASE64_LINES = re.compile(rb"(?:[ \t]*+[A-Za-z0-9+/=]*+[ \t]*+(?:\n|\Z))*+")


@dataclass(frozen=True)
class Part:
    fields: Fields
    content_type: str
    parameters: dict[str, str]  # Of Content-Type and Content-Disposition together.
    body: bytes = b""  # Free of its transfer encoding; empty in a multipart.
    children: tuple["Part", ...] = ()

    @property
    def filename(self) -> str:
        return decode_words(self.parameters.get("filename") or self.parameters.get("name", ""))

    @property
    def disposition(self) -> str:
        return self.fields.first("content-disposition").partition(";")[0].strip().lower()

    @property
    def content_id(self) -> str:
        return self.fields.first("content-id").strip("<> ").lower()

    def text(self) -> str:
        label = self.parameters.get("charset")
        if not label and (meta := _META_CHARSET.search(self.body, 0, 4_000)):
            label = meta[1].decode()
        return clean(decode_text(self.body, label, guess=True))

    def walk(self) -> Iterator["Part"]:
        """This part and all below it. An enclosed mail is one part, and is not opened."""
        yield self
        for child in self.children:
            yield from child.walk()


def read_parts(raw: bytes) -> Part:
    root = _TreeBuilder(with_plain_newlines(raw)).build()
    if not any(map(_MAIL_FIELD.fullmatch, root.fields.values)):
        raise UnreadableMail("It has no mail headers.")
    return root


class _TreeBuilder:
    """Works on offsets, so that deep nesting does not copy the mail at every level."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._parts_seen = count(1)
        self._header_bytes = 0
        self._fragments = 0

    def build(self) -> Part:
        return self._part(0, len(self._data), depth=0, default_type="text/plain")

    def _part(self, start: int, end: int, depth: int, default_type: str) -> Part:
        fields, body_start = split_fields(self._data, start, end)
        self._check_limits(depth, body_start - start)
        declared = _MEDIA_TYPE.match(fields.first("content-type").lstrip('"'))
        content_type = declared[0].lower() if declared else default_type
        parameters = _parameters(fields.first("content-disposition"))
        parameters |= _parameters(fields.first("content-type"))

        if content_type.startswith("multipart/"):
            inner_type = "message/rfc822" if content_type == "multipart/digest" else "text/plain"
            spans = self._spans(parameters.get("boundary", ""), body_start, end)
            if children := tuple(self._part(*span, depth + 1, inner_type) for span in spans):
                return Part(fields, content_type, parameters, children=children)
            content_type = "text/plain"
        encoding = fields.first("content-transfer-encoding")
        body = self._undo_encoding(self._data[body_start:end], encoding)
        return Part(fields, content_type, parameters, body)

    def _undo_encoding(self, body: bytes, label: str) -> bytes:
        encoding = re.sub(r"[^a-z0-9]", "", label.lower())
        if encoding.startswith("base64"):
            self._count_fragments(body.count(b"="))
            return _undo_base64(body)
        if encoding.startswith("quotedprintable"):
            self._count_fragments(body.count(b" \n") + body.count(b"\t\n"))
            return binascii.a2b_qp(re.sub(rb"=[ \t]++\n", b"=\n", body))
        if "uue" in encoding:
            self._count_fragments(body.count(b"\n"))
            return _undo_uuencode(body)
        return body

    def _count_fragments(self, number: int) -> None:
        self._fragments += number
        if self._fragments > MAX_FRAGMENTS:
            raise UnreadableMail(f"It is encoded in more than {MAX_FRAGMENTS:,} fragments.")

    def _check_limits(self, depth: int, header_bytes: int) -> None:
        self._header_bytes += header_bytes
        if depth > MAX_NESTING:
            raise UnreadableMail(f"Its parts are nested more than {MAX_NESTING} deep.")
        if next(self._parts_seen) > MAX_PARTS:
            raise UnreadableMail(f"It has more than {MAX_PARTS:,} parts.")
        if header_bytes >= MAX_HEADER_BYTES or self._header_bytes > MAX_PART_HEADER_BYTES:
            raise UnreadableMail("Its headers are too long.")

    def _spans(self, declared: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        boundary = declared.strip().encode("utf-8", "replace")[:1_000]
        if not boundary or self._data.find(b"--" + boundary, start, end) < 0:
            if not (likely := _LIKELY_BOUNDARY.search(self._data, start, end)):
                return
            boundary = likely[1]
        delimiter = re.compile(rb"\n--%s(--)?[ \t]*+(?=\n|\Z)" % re.escape(boundary))
        part_start = None
        for line in delimiter.finditer(self._data, max(start - 1, 0), end):
            self._count_fragments(1)
            if part_start is not None:
                yield min(part_start, line.start()), line.start()
            # Parts below a closing delimiter are malformed, but some clients show them.
            part_start = None if line[1] else min(line.end() + 1, end)
        if part_start is not None:
            yield part_start, end


def _parameters(value: str) -> dict[str, str]:
    """With RFC 2231's continuations and charsets, and the unquoted spaces of careless clients."""
    pieces: dict[str, dict[int, tuple[bool, str]]] = {}
    for match in _PARAMETER.finditer(value[:20_000]):
        name, index, is_encoded, quoted, bare = match.groups()
        text = re.sub(r'\\(["\\])', r"\1", quoted or "") or _NEXT_PARAMETER.split(bare or "")[0]
        sections = pieces.setdefault(name.lower(), {})
        sections.setdefault(int(index or 0), (bool(is_encoded), text if quoted else text.strip()))
    return {name: _join_sections(sections) for name, sections in pieces.items()}


def _join_sections(sections: dict[int, tuple[bool, str]]) -> str:
    joined = "".join(text for _, (_, text) in sorted(sections.items()))
    if not any(is_encoded for is_encoded, _ in sections.values()):
        return joined
    *labels, encoded = joined.split("'", 2)
    data = unquote_to_bytes(encoded.encode("utf-8", "replace"))
    return clean_line(decode_text(data, labels[0] if labels else None))


def _undo_base64(body: bytes) -> bytes:
    """Lists append their footer in the clear, and some gateways decode but leave the label."""
    lines = _BASE64_LINES.match(body)
    end = lines.end() if lines else 0
    if b" " not in body[end:].strip():
        return decode_base64(body)
    if len(body[:end].strip()) < 16:
        return body
    return decode_base64(body[:end]) + b"\n" + body[end:]


def _undo_uuencode(body: bytes) -> bytes:
    begin = re.search(rb"^begin [0-7]{3,4} .*\n", body, re.MULTILINE)
    if not begin:
        return body
    decoded = bytearray()
    for line in re.finditer(rb"[^\n]{2,}", body[begin.end() :].partition(b"\nend")[0]):
        with suppress(binascii.Error):
            decoded += binascii.a2b_uu(line[0])
    return bytes(decoded)
