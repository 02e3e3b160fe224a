"""Finds one person's address in what is stored, however that is encoded or packed."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
from base64 import b64decode
from binascii import a2b_base64, a2b_qp
from collections.abc import Callable, Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from typing import IO
from zipfile import ZipFile

import pypdf

from sayso.config import Config
from sayso.errors import ConfigError
from sayso.mail.addresses import deliverable_address, mailbox_key, spellings_of

MAX_DEPTH = 6  # Such as a table in a zip in a forwarded mail.
MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 10_000

_STREAMS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_STARTS_AS_MAIL = re.compile(rb"From |[!-9;-~]{1,100}:")
_DATA_URI = re.compile(rb";base64,([A-Za-z0-9+/=\r\n]++)")
# The tags that part text in HTML and Office files, and the escapes of JSON and calendars.
_BETWEEN_WORDS = re.compile(r"</?(?:\w+:)?(?:p|div|br|tab|t[dh]|li|si|c|h\d?)\b[^<>]*+>|\\[nrt]")
# Any other tag may stand inside an address, and so may the fold of a calendar's long line.
_IN_A_WORD = re.compile(r"<[^<>]*+>|\r?\n[ \t]")

_ADDRESS = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+\.[^@\s<>,;.]+")
_CHAT_ID = re.compile(r"[\w:-]*\d[\w:-]*")
_FILE_ENDING = r"(?:pdf|txt|csv|eml|vcf|json|html?|xlsx?|docx?|png|jpe?g)\b"


class Person:
    """Matches one mail address wherever it stands, or a chat's id where it is the recipient."""

    def __init__(self, address: str, config: Config) -> None:
        self.is_address = bool(_ADDRESS.fullmatch(address))
        self.address = _as_stored(address) if self.is_address else address
        if not self.is_address and not _CHAT_ID.fullmatch(address):
            raise ConfigError("Give one bare mail address, or the id of a chat.")
        for name, mailbox in config.mailboxes.items():
            if self.address in (*mailbox.own_addresses, *mailbox.form_senders):
                fix = "To erase old mail, set `retention`."
                raise ConfigError(f"This address is on all the mail of mailbox '{name}'. {fix}")
        self.partly_searched = 0  # Mails and files that could not be unpacked whole.
        self._domains = {each.rpartition("@")[2] for each in spellings_of(self.address)}
        local, domain = _local_pattern(self.address), "|".join(map(re.escape, self._domains))
        # Not nada@, and not ada@example.com.au. In a URL the @ is %40.
        whole = (
            rf"(?<![\w+-])(?<!\w[.']){local}(?:@|%40)(?:{domain})(?![\w-]|\.(?!{_FILE_ENDING})\w)"
        )
        self._pattern = re.compile(whole, re.IGNORECASE)

    def has(self, address: str) -> bool:
        """Whether this is their address, in any of its spellings, or their chat's id."""
        return mailbox_key(address) == mailbox_key(self.address)

    def is_named_in(self, value: object) -> bool:
        """Whether their address is in a text, a mail or file, or a collection of those."""
        if not self.is_address:
            return False
        if isinstance(value, bytes):
            unpacker = Unpacker()
            is_named = any(map(self.is_named_in, unpacker.texts(value)))
            if not (is_named or unpacker.is_whole):
                self.partly_searched += 1
            return is_named
        if isinstance(value, str):
            lower = value.lower()
            return any(each in lower for each in self._domains) and bool(
                self._pattern.search(value)
            )
        if isinstance(value, dict):
            value = list(value.items())
        return isinstance(value, list | tuple) and any(map(self.is_named_in, value))

    def is_named_in_json(self, text: str | None) -> bool:
        """Searches decoded JSON, since an escaped line break would put an n before an address."""
        with suppress(ValueError, RecursionError):
            return self.is_named_in(json.loads(text or "null"))
        return self.is_named_in(text)

    def redact(self, text: str) -> str:
        return self._pattern.sub("(erased)", text)


class Unpacker:
    """Extracts every text from one mail or file.

    `is_whole` turns false if a part is too large, locked or damaged.
    """

    def __init__(self) -> None:
        self.is_whole = True
        self._room = MAX_UNPACKED_BYTES
        self._parts = 0

    def texts(self, content: bytes, depth: int = 0) -> Iterator[str]:
        self._parts += 1
        if depth > MAX_DEPTH or self._parts > MAX_PARTS:
            self.is_whole = False
            return
        yield from _decodings(content)
        try:
            for inner in self._inside(content):
                yield from self.texts(inner, depth + 1)
        except Exception:  # Each format's reader has errors of its own, and this is anyone's file.
            self.is_whole = False

    def _inside(self, content: bytes) -> Iterator[bytes]:
        file = io.BytesIO(content)
        if content.startswith(b"PK\x03\x04"):  # Office documents too.
            with ZipFile(file) as archive:
                for member in archive.infolist()[: MAX_PARTS + 1]:
                    yield self._read(archive.open(member))
        elif content.startswith(b"%PDF"):
            yield from _in_pdf(pypdf.PdfReader(file))
        elif magic := next(filter(content.startswith, _STREAMS), None):
            yield self._read(_STREAMS[magic](file))
        else:
            if _STARTS_AS_MAIL.match(content):
                yield from _in_mail(content)
            for encoded in _DATA_URI.findall(content):
                with suppress(ValueError):
                    yield b64decode(encoded + b"==")

    def _read(self, stream: IO[bytes] | io.BufferedIOBase) -> bytes:
        with stream:
            content = stream.read(self._room + 1)
        if len(content) > self._room:
            raise OverflowError
        self._room -= len(content)
        return content


def _decodings(content: bytes) -> Iterator[str]:
    # Without its NULs, an ASCII address reads the same in UTF-16, also inside a binary file.
    text = content.replace(b"\0", b"").decode(errors="replace")
    yield text
    if "@" in text or "&" in text:
        yield html.unescape(_IN_A_WORD.sub("", _BETWEEN_WORDS.sub(" ", text)))


def _in_mail(raw: bytes) -> Iterator[bytes]:
    if raw.count(b"\n--") > MAX_PARTS:
        raise OverflowError
    for part in message_from_bytes(raw).walk():
        yield from _encoded_headers(part)
        if part.is_multipart():
            if part.get_content_maintype() == "message":
                yield from _encoded_message(part)
        elif isinstance(body := part.get_payload(decode=True), bytes) and _is_mime(part):
            yield body


def _is_mime(part: Message) -> bool:
    """Whether the part is real MIME. A text that only starts like a mail was searched already."""
    return "Content-Transfer-Encoding" in part or "Content-Type" in part


def _encoded_headers(part: Message) -> Iterator[bytes]:
    for value in map(str, part.values()):
        if "=?" in value:
            with suppress(HeaderParseError):
                words = (word for word, _ in decode_header(value))
                yield b" " + b"".join(w if isinstance(w, bytes) else w.encode() for w in words)
    if name := part.get_filename():  # It may be split over several lines.
        yield f" {name}".encode(errors="replace")


def _encoded_message(part: Message) -> Iterator[bytes]:
    """Decodes an attached mail. Some clients encode one, though the standard forbids it."""
    encoding = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
    if encoding in ("base64", "quoted-printable") and isinstance(
        inner := part.get_payload(0), Message
    ):
        text = inner.as_bytes().lstrip()
        yield a2b_base64(text) if encoding == "base64" else a2b_qp(text)


def _in_pdf(pdf: pypdf.PdfReader) -> Iterator[bytes]:
    for page in pdf.pages:
        yield f" {page.extract_text()}".encode(errors="replace")
    yield f" {pdf.metadata} {pdf.get_form_text_fields()}".encode(errors="replace")
    for contents in pdf.attachments.values():
        yield from contents


def _as_stored(address: str) -> str:
    with suppress(ValueError):
        return deliverable_address(address).lower()
    return address.lower()


def _local_pattern(address: str) -> str:
    """Returns a pattern for the part before the @. Gmail ignores its dots and a "+tag"."""
    local, _, domain = mailbox_key(address).rpartition("@")
    if domain != "gmail.com":
        return re.escape(local)
    return r"\.?".join(map(re.escape, local)) + r"(?:\+[\w.+-]{0,64})?"
