"""Bytes and header values as text that is safe to store."""

import re
from contextlib import suppress
from email import policy

import webencodings

_LINE_BREAK = re.compile(r"\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
# The library's time grows with the square of a value's length, so a long one goes in pieces.
_PIECE = re.compile(r".{1,2000}(?:\s|\Z)|.{2000}", re.DOTALL)


def clean(text: str) -> str:
    """Without control characters or lone surrogates. Newlines and tabs stay."""
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", _LINE_BREAK.sub("\n", text)))


def clean_line(text: str) -> str:
    return " ".join(clean(text).split())


def decode_text(data: bytes, label: str) -> str:
    """Decodes as a browser would. A wrong or unknown label costs some characters, not the mail."""
    return clean(webencodings.decode(data, webencodings.lookup(label) or webencodings.UTF8)[0])


def decode_words(value: str) -> str:
    """A header's text on one line, with its RFC 2047 words decoded."""
    if "=?" in value:
        with suppress(Exception):  # The library raises assorted errors on malformed words.
            pieces = (policy.default.header_factory("subject", p) for p in _PIECE.findall(value))
            value = "".join(pieces)
    return clean_line(value)
