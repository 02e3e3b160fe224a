"""Cut a mail into the pieces that the model scores one by one."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sayso.desk.classification import Topic
from sayso.desk.names import Place, blanked, blanked_sentences, find_names
from sayso.mail.subjects import without_invoice, without_prefixes

ID_MASK = "#123"
NAME_MASK = "Sam"
LIKELY = 0.5

_BLANK = "\ue000"  # Of private use, so no word of a mail.
_LINK = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_RULE = re.compile(r"([^\w\s]|_)\1{2,}")
_SHOUTED = re.compile(r"\b[^\W\d_]{2,}\b")


@dataclass(frozen=True)
class Piece:
    """A sentence, the subject, or words that may be a name."""

    verbatim: str
    plain: str  # What the model reads.
    is_subject: bool = False
    inherited: bool = False  # A reply's subject, which the sender did not write this time.
    may_be_name: bool = False  # Words that are masked in their sentence, and read here alone.

    @property
    def is_prose(self) -> bool:
        """Whether it is surely something that the sender says in this mail."""
        return not (self.inherited or self.may_be_name)


@dataclass(frozen=True)
class Scored:
    """A piece with the model's scores."""

    piece: Piece
    asks: float  # Probability that the piece asks for a status.
    issue: float  # Probability that it raises something which a status reply would ignore.
    topic: Topic  # What that would be.

    @property
    def is_question(self) -> bool:
        return self.asks >= LIKELY and self.piece.is_prose


def cut(
    subject: str, text: str, typed_ids: Iterable[str] = (), names: Collection[str] = ()
) -> list[Piece]:
    """The sentences of the text, then the subject. Every name in them reads as the same name."""
    ids, found = _id_pattern(typed_ids), find_names(text, names)
    pieces = [
        Piece(typed, simplify(masked, ids))
        for typed, masked in blanked_sentences(text, found, _BLANK)
    ]
    doubtful = (name.text for name in found if not name.is_certain)
    pieces += [Piece(words, simplify(words), may_be_name=True) for words in doubtful]
    bare = without_prefixes(subject)
    in_prose = (name for name in find_names(bare, names) if name.place is Place.PROSE)
    unnamed, inherited = blanked(bare, in_prose, _BLANK), bare != subject
    plain = simplify(without_invoice(unnamed) if inherited else unnamed, ids)
    pieces.append(Piece(bare.strip(), plain, is_subject=True, inherited=inherited))
    return [piece for piece in pieces if piece.plain]


def simplify(text: str, ids: re.Pattern[str] | None = None) -> str:
    """Remove what varies without changing the meaning. Amounts and dates stay."""
    text = _ADDRESS.sub("name@mail.com", _LINK.sub("www.site.com", text))
    text = re.sub(f"{_BLANK}+", NAME_MASK, text)
    if ids:
        text = ids.sub(ID_MASK, text)
    text = "".join(char for char in text if unicodedata.category(char) not in ("Cf", "Cs"))
    text = _RULE.sub(r"\1\1", text.replace("’", "'"))
    # The tokenizer shreds words in capitals.
    text = _SHOUTED.sub(lambda word: word[0].lower() if word[0].isupper() else word[0], text)
    text = " ".join(text.split())
    return text[:1].upper() + text[1:]


def _id_pattern(typed_ids: Iterable[str]) -> re.Pattern[str] | None:
    longest_first = sorted(filter(None, map(str.strip, typed_ids)), key=len, reverse=True)
    if not longest_first:
        return None
    choices = "|".join(map(re.escape, longest_first))
    # The same digits beside a currency sign or before decimals are an amount.
    return re.compile(rf"#?(?<![\d$€£])(?:{choices})(?!\d|[.,]\d|\s?[$€£])")
