"""Address headers, read so that a name or a comment never passes for the address.

`email.utils.getaddresses` answers differently between patch releases of Python, and the newer
parser raises on headers that real clients write.
"""

import re
from collections.abc import Iterator

from sayso.mail.contacts import domain_of
from sayso.mail.decoding import ENCODED_WORD, decode_words
from sayso.mail.message import Address

_TOKEN = re.compile(
    rf'{ENCODED_WORD.pattern}(?![^\s<,;"]{{0,200}}@)'
    r'|"(?:[^"\\]|\\.)*+"|<[^<>]*+>|\\.|[^\s"<>(),;:\\]++|.',
    re.DOTALL,
)
_ADDRESS = re.compile(r'(?:[^\s"<>(),;:@\\]{1,200}|"[^"\\]{1,200}")@[^\s"<>(),;:@\\]{1,255}')
_COMMENT = re.compile(r'\([^()"@]*+\)')
_NEEDLESS_QUOTES = re.compile(r'^"([\w.+-]+)"(?=@)')
_SOURCE_ROUTE = re.compile(r"^(?:@[^:]*|mailto):", re.IGNORECASE)
_MAX_WORD_CHARS = 2_000


def parse_addresses(value: str) -> tuple[Address, ...]:
    """Every address that the header names. A malformed one is there, but empty."""
    found: list[Address] = []
    loose_words: list[str] = []  # The "Doe," of an unquoted "Doe, Jo <jo@home.example>".
    for words, comment in _mailboxes(value):
        in_brackets = any(word.startswith("<") and word.endswith(">") for word in words)
        named = {word: None for word in words if _is_address(word, beside_brackets=in_brackets)}
        specs = dict.fromkeys(map(normal_address, named))
        phrase = " ".join(_unquote(word) for word in words if word not in named)
        if not specs:
            loose_words += [phrase] if phrase else []
            continue
        name = decode_words(", ".join([*loose_words, phrase]) if phrase else comment)
        found += [Address(spec, name if len(specs) == 1 else "") for spec in specs]
        loose_words = []
    return tuple(found)


def _mailboxes(value: str) -> Iterator[tuple[list[str], str]]:
    """The words and the comment of each comma-separated entry."""
    words: list[str] = []
    comment: list[str] = []
    depth = 0
    for match in _TOKEN.finditer(value):
        token = match[0]
        if token == "(" or (depth and token == ")"):
            depth += 1 if token == "(" else -1
        elif depth:
            comment.append(token)
        elif token in (",", ";", ":"):
            if token != ":" or any(map(_is_address, words)):  # Else it is a group's name.
                yield words, "".join(comment)
            words, comment = [], []
        elif token.startswith("@") and words and len(words[-1]) < _MAX_WORD_CHARS:
            words[-1] += token
        elif not token.isspace():
            words.append(token)
    yield words, "".join(comment)


def _is_address(word: str, *, beside_brackets: bool = False) -> bool:
    if word.startswith("<") and word.endswith(">"):
        return True
    if beside_brackets and "." not in domain_of(word):  # "Ada@Home <ada@home.example>"
        return False
    is_name = ENCODED_WORD.fullmatch(word) or (word.startswith('"') and word.endswith('"'))
    return "@" in word.strip("@") and not is_name


def normal_address(word: str) -> str:
    spec = _SOURCE_ROUTE.sub("", _COMMENT.sub("", word).strip("<> \t'"))
    spec = _NEEDLESS_QUOTES.sub(r"\1", spec)
    # The Kelvin sign would turn into a plain "k", and so into someone else's address.
    is_valid = _ADDRESS.fullmatch(spec) and spec.isprintable() and "\u212a" not in spec
    return spec.lower() if is_valid else ""


def _unquote(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word
