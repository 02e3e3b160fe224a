"""Bytes to text that is safe to store, whatever their label claims."""

import binascii
import codecs
import re
from contextlib import suppress

import charset_normalizer

_GUESS_SAMPLE_BYTES = 32_000

# Clients write the name of a small charset and use its vendor's superset, as browsers assume.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
    "iso2022_jp": "iso2022_jp_ext",
}
_ALIASES = {
    "unicode-1-1-utf-7": "utf-7",
    "windows-31j": "cp932",
    "windows-874": "cp874",
    "windows-949": "cp949",
    "iso-8859-8-i": "iso8859-8",
    "mac": "mac-roman",
}
# Python also has codecs that are no charsets, such as "punycode" and "unicode-escape".
_CHARSET_FAMILIES = ("utf", "iso", "cp", "mac", "koi", "euc", "gb", "big5", "shift", "hz", "johab")
_GUESSABLE = ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8_r", "cp932", "cp949"]
_GUESSABLE += ["cp950", "euc_jp", "gb18030"]

_LINE_BREAK = re.compile(r"\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
_NON_LATIN_RUN = re.compile(rb"[\x80-\xff]{4}|(?:[\x81-\x9f][\x40-\x7e]){3}")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
ENCODED_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=")


def clean(text: str) -> str:
    """Without control characters or lone surrogates. Newlines and tabs stay."""
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", _LINE_BREAK.sub("\n", text)))


def clean_line(text: str) -> str:
    return " ".join(clean(text).split())


def decode_text(data: bytes, label: str | None = None, *, guess: bool = False) -> str:
    """Never fails: a wrong or unknown label costs a few characters, not the mail.

    A guess takes milliseconds, so it is not for strings of which a mail can hold thousands.
    """
    codec = _codec(label)
    for candidate in _candidates(data, codec):
        with suppress(UnicodeError, RuntimeError):  # The ISO-2022 codecs raise RuntimeError.
            return data.decode(candidate)
    as_utf8 = data.decode("utf-8", "replace")
    if _has_few_errors(as_utf8):
        return as_utf8
    if codec and codec != "utf-8":
        with suppress(UnicodeError, RuntimeError):
            return data.decode(codec, "replace")
    return data.decode(_guess(data) if guess else "cp1252", "replace")


def decode_base64(data: bytes) -> bytes:
    """Tolerates stray characters, missing padding and padding after every line."""
    letters = data.translate(None, _NOT_BASE64)
    decoded = bytearray()
    for run in re.finditer(rb"[^=]{2,}", letters):
        chunk = run[0][:-1] if len(run[0]) % 4 == 1 else run[0]
        decoded += binascii.a2b_base64(chunk + b"==")
    return bytes(decoded)


def decode_words(value: str) -> str:
    """A header's text with its RFC 2047 words decoded."""
    pieces: list[str] = []
    pending, label, position = bytearray(), "", 0
    for word in ENCODED_WORD.finditer(value):
        gap, charset = value[position : word.start()], word[1].lower()
        is_adjacent = position > 0 and not gap.strip()
        # Neighbours are decoded together, since clients split a character across two words.
        if not (is_adjacent and charset == label):
            pieces += [decode_text(bytes(pending), label), "" if is_adjacent else gap]
            pending.clear()
        payload = word[3].encode("utf-8", "replace")
        is_base64 = word[2] in "bB"
        pending += decode_base64(payload) if is_base64 else binascii.a2b_qp(payload, header=True)
        label, position = charset, word.end()
    return clean_line("".join([*pieces, decode_text(bytes(pending), label), value[position:]]))


def _codec(label: str | None) -> str | None:
    name = (label or "").strip("\"' ").lower().partition("*")[0].removeprefix("x-")
    if not re.fullmatch(r"[a-z0-9_.:-]{2,40}", name):
        return None
    try:
        codec = codecs.lookup(_ALIASES.get(name, name)).name
    except LookupError:
        return None
    codec = _SUPERSETS.get(codec, codec)
    return codec if codec.startswith(_CHARSET_FAMILIES) else None


def _candidates(data: bytes, codec: str | None) -> list[str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and codec != "utf-32":
        return ["utf-16"]
    if b"\x1b$B" in data and codec in (None, "utf-8"):
        return ["iso2022_jp_ext", "utf-8"]
    if codec is None:
        return ["utf-8"]
    if codec == "utf-16":
        return ["utf-16-le" if data[1:2] == b"\0" else "utf-16-be", "utf-8"]
    if data.isascii() or codec.startswith("utf"):
        return [codec, "utf-8"]
    # Other charsets almost never form valid UTF-8 by chance, so then the label is wrong.
    return ["utf-8", codec]


def _has_few_errors(text: str) -> bool:
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") * 4 <= non_ascii


def _guess(data: bytes) -> str:
    sample = data[:_GUESS_SAMPLE_BYTES]
    # Detectors misjudge short Western text, whose accents come singly.
    if not _NON_LATIN_RUN.search(sample):
        return "cp1252"
    match = charset_normalizer.from_bytes(sample, cp_isolation=_GUESSABLE).best()
    return match.encoding if match else "cp1252"
