"""Finds the lines with which a client opens quoted or forwarded mail.

An opening is a marker ("Original Message"), a header block, or an attribution ("On Monday, Ada
wrote:"). Words that are taken for an opening are lost, so each rule asks for something that only a
client writes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from sayso.mail.quoting import client_words as words

_QUOTE_MARKS = re.compile(r"(?: {0,3}>)*+")
_DIRECTION_MARKS = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")

# --- Attributions

_LONGEST_ATTRIBUTION = 400
_MOST_ATTRIBUTION_LINES = 4
_COLONS = (":", "：")

_ADDRESS = re.compile(r"\w@\w")
_TIME = re.compile(r"(?<![\d.])\d\d?[:h]\d\d(?!\d)|(?:\bkl\.?|klo|kello|\d{4}) \d\d?\.\d\d")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\b\d\d?[./-]\d\d?[./-]\d\d\b")
_ENDS_IN_MAILBOX = re.compile(r"@\S{1,200} ?(?:[>)\]]|&gt;) ?[:：]?$|\d by \S+@\S+:$")
_WROTE = re.compile(rf"(?<![a-z/-]){words.WROTE}(?![a-z-])", re.IGNORECASE)
_QUOTING = re.compile(rf"{words.QUOTING} ")
_PRONOUN = re.compile(rf"(?<!\S){words.PRONOUN}(?=[\s,])")
_FILLER = re.compile(words.ATTRIBUTION_FILLER, re.IGNORECASE)
# Only the last alternative captures: what is left once names, addresses and the verb are gone.
_PROSE = re.compile(rf'"[^"]*"|<[^<>]*>|\([^()]*\)|[^\s@]*+@\S*|{_WROTE.pattern}|(\S+)')

_WORD = r"[^\W\d_]{1,13}"
_DATE = (
    r"(?:\d{1,4} ?[./年년-] ?\d\d? ?[./月월-] ?\d|\d\d?:\d\d|\d{4}\. \w"
    rf"|\d\d?(?:\.|st|nd|rd|th|er|º)?[ -](?:de )?{_WORD}|{_WORD}\.?[ -]\d\d?(?!\d))"
)
_WEEKDAY = rf"(?:{_WORD}(?:-feira)?\.?,? (?:den |the |il )?|\w{{1,2}} \d, )"
_DATE_FIRST = re.compile(rf"[-( ]{{0,9}}(?:{words.ON},? ?)?{_WEEKDAY}?{_DATE}", re.IGNORECASE)
_ON_DATE = re.compile(rf"{words.ON},? {_WEEKDAY}?{_DATE}")
_GLUED_START = re.compile(rf"(?<![\w'’])(?<!--- )(?!(?:A|At|La|Dia) ){_ON_DATE.pattern}")
_GLUED_END = re.compile(rf"@[^:@]{{1,80}}{words.WROTE} ?:")

# --- Markers and header blocks

_LONGEST_MARKER = 300
_MOST_BLOCK_LINES = 30

_RULE = r"[-_=—–─*]"
_MARKER_WORDS = re.compile(
    rf"(?:(?:(?P<forwarded>{words.FORWARDED}|{words.FORWARDED_PHRASE})"
    rf"|(?P<original>{words.ORIGINAL}|{words.ORIGINAL_PHRASE})"
    rf"|{words.MESSAGE}|{words.MARKER_FILLER})(?:[ ,-]+|$)){{1,5}}",
    re.IGNORECASE,
)
_BETWEEN_RULES = re.compile(rf"{_RULE}{{2,80}}+ ?(.{{2,200}}?) ?{_RULE}{{2,80}}+")
_FORWARDED = re.compile(f"{words.FORWARDED}|{words.FORWARDED_PHRASE}", re.IGNORECASE)
_FORWARDED_BY = re.compile(
    rf"{words.FORWARDED} (?:message )?(?:by|from|von|par|por|da|door) ", re.I
)
_LABEL = re.compile(
    rf"\*?(?:(?P<sender>{words.FROM})|(?P<date>{words.DATE})|(?P<to>{words.TO})"
    rf"|(?P<subject>{words.SUBJECT})|(?P<other>B?cc|Reply-To|Importance|Kop[a-z]{{1,3}}))"
    r" ?\*? ?[:：]",
    re.IGNORECASE,
)
_RUN_TOGETHER_LABEL = re.compile(rf"(?<=[>\])\d])\s?(?={_LABEL.pattern})", re.IGNORECASE)
_REPLY_ABOVE = re.compile(
    r"\W{2,40}(?:please )?(?:type|write|reply)[\w ]{0,20} above this line\W{2,40}", re.IGNORECASE
)
RULE_LINE = re.compile(rf"{_RULE}{{5,}}")


@dataclass(frozen=True)
class Line:
    """One line of a text, with its quote depth."""

    raw: str
    depth: int  # How many ">" marks it has.
    content: str  # Without them, and with its white space tidied.


class OpeningKind(Enum):
    ATTRIBUTION = auto()  # "On Monday, Ada wrote:"
    HEADER_BLOCK = auto()  # "From: ... Sent: ... Subject: ...", or "--- Original Message ---"
    FORWARD = auto()


@dataclass(frozen=True)
class Opening:
    """The lines that introduce one quoted or forwarded message."""

    kind: OpeningKind
    length: int  # In lines.
    certain: bool = True  # If not, only quote marks below it make it an opening.


def read_line(raw: str) -> Line:
    marks = _QUOTE_MARKS.match(raw)
    prefix = marks[0] if marks else ""
    if raw.startswith(">From "):  # How an mbox file escapes a line.
        raw, prefix = raw[1:], ""
    content = " ".join(_DIRECTION_MARKS.sub("", raw[len(prefix) :]).split())
    return Line(raw, prefix.count(">"), content)


def unglue(line: str) -> list[str]:
    """Split a line in which a phone ran the reply, its attribution and the quote together."""
    end = _GLUED_END.search(line)
    if not end or line.startswith(">"):
        return [line]
    starts = list(_GLUED_START.finditer(line, max(end.start() - 200, 0), end.start()))
    if not starts or not _YEAR.search(line, starts[-1].start(), end.end()):
        return [line]
    start = starts[-1].start()
    pieces = line[:start], line[start : end.end()], line[end.end() :]
    return [piece for piece in pieces if piece.strip()]


def next_filled(lines: Sequence[Line], index: int) -> int:
    """The index of the next line with content, from `index` on."""
    while index < len(lines) and not lines[index].content:
        index += 1
    return index


def find_opening(lines: Sequence[Line], index: int) -> Opening | None:
    """The opening that starts at this line, if one does."""
    if not lines[index].content:
        return None
    return _marker(lines, index) or _header_block(lines, index) or _attribution(lines, index)


def author_in(opening: Sequence[Line]) -> str:
    """The "From" of a header block, or else the whole opening. In lower case."""
    values = (
        value
        for line in opening
        for kind, value in _labels_in(line.content[:2_000])
        if kind == "sender"
    )
    return next(values, " ".join(line.content for line in opening)).lower()


def _attribution(lines: Sequence[Line], index: int) -> Opening | None:
    """The attribution that starts at this line. Clients wrap a long one, so lines are joined."""
    text, found = "", None
    for count, line in enumerate(lines[index : index + _MOST_ATTRIBUTION_LINES], 1):
        if not line.content or line.depth != lines[index].depth:
            break
        if len(text) + len(line.content) > _LONGEST_ATTRIBUTION or (
            text and not _goes_on(text, line.content)
        ):
            break
        text = f"{text} {line.content}".strip()
        if text.endswith((*_COLONS, ">")) or _WROTE.search(text, max(len(text) - 12, 0)):
            is_better = found is None or text.endswith(_COLONS)
            found = (_judge_attribution(text, count) if is_better else None) or found
    return found


def _judge_attribution(text: str, length: int) -> Opening | None:
    """The opening, if the text is an attribution. `length` is its number of lines."""
    is_dated = _starts_with_date(text)
    wrote = _WROTE.search(text) or _QUOTING.match(text)
    ends_in_mailbox = bool(_ENDS_IN_MAILBOX.search(text))
    if not (wrote or ends_in_mailbox or "Wiadomość napisana" in text):
        return None
    year, time, address = (bool(clue.search(text)) for clue in (_YEAR, _TIME, _ADDRESS))
    if _reads_as_sentence(text, is_dated=is_dated, has_year=year):
        return None
    if wrote and text.endswith(_COLONS):
        return Opening(
            OpeningKind.ATTRIBUTION, length, certain=address or (time and (year or is_dated))
        )
    if not year or not (is_dated or time):
        return None
    is_complete = bool(wrote) or text.endswith(_COLONS)
    if not is_complete and any(word.islower() for word in _prose(text)):
        return None
    return Opening(OpeningKind.ATTRIBUTION, length, certain=is_complete and time and address)


def _goes_on(text: str, following: str) -> bool:
    """Whether the next line may be the rest of a wrapped attribution."""
    if text.endswith((*_COLONS, "?", "!")) or _ON_DATE.match(following):
        return False
    if "<" in text and not _WROTE.search(text):  # Wrapped in or after the address.
        return not (_starts_with_date(following) and _ADDRESS.search(following))
    if _starts_with_date(following) and _YEAR.search(following):
        return bool(_WROTE.search(text)) and not _ADDRESS.search(following)
    has_begun = _YEAR.search(text) or following.startswith(("<", "(")) or _WROTE.match(following)
    return bool(_WROTE.search(text) or (_starts_with_date(text) and has_begun))


def _starts_with_date(text: str) -> bool:
    if not _DATE_FIRST.match(text):
        return False
    return bool(_ON_DATE.match(text) or _YEAR.search(text) or _TIME.search(text))


def _reads_as_sentence(text: str, *, is_dated: bool, has_year: bool) -> bool:
    """Whether a person typed it, as in "On Monday you wrote:"."""
    prose = _prose(text)
    # In a full attribution, capitalised words are a name, even "We Love Mugs!".
    is_full = has_year and _TIME.search(text) and "<" in text
    spoken = [word for word in prose if not (is_full and word.istitle() and word != "I")]
    if _PRONOUN.search(" ".join(spoken)) or any(word.endswith(("?", "!")) for word in spoken):
        return True
    # Weekdays and months are in lower case in most languages, and so are some names.
    if sum(word[0].islower() and len(word) > 3 for word in prose) > (5 if has_year else 3):
        return True
    if is_dated or _QUOTING.match(text):
        return False
    name_end = re.search(rf"[<(]|\S*@|\d\d?[./]\d|{_WROTE.pattern}", text)
    return not _is_name(_prose(text[: name_end.start()] if name_end else text))


def _prose(text: str) -> list[str]:
    """The words that are left without names, addresses and an attribution's usual words."""
    return [word for word in _PROSE.findall(text) if word and not _FILLER.fullmatch(word)]


def _is_name(name: list[str]) -> bool:
    if len(name) > 6 or any(word.endswith(".") and len(word) > 5 for word in name[:-1]):
        return False
    lower_case = sum(word[0].islower() for word in name)
    return lower_case == 0 or lower_case == len(name) <= 2


def _marker(lines: Sequence[Line], index: int) -> Opening | None:
    """The opening, if it starts with a title such as "Begin forwarded message:"."""
    content = lines[index].content[:_LONGEST_MARKER]
    if _REPLY_ABOVE.fullmatch(content):
        return Opening(OpeningKind.HEADER_BLOCK, 1)
    ruled = _BETWEEN_RULES.match(content)
    title = ruled[1] if ruled else content.rstrip(":： ").strip("*")
    if ruled and _FORWARDED_BY.match(title):
        return Opening(OpeningKind.FORWARD, 1)
    if ruled and (attribution := _judge_attribution(f"{title}:", 1)):
        return attribution
    marker = _MARKER_WORDS.fullmatch(title)
    is_known = marker and (marker["forwarded"] or marker["original"])
    # One bare word may be a person's whole reply.
    if not ruled and (not is_known or (title.isascii() and " " not in title)):
        return None
    kind = OpeningKind.FORWARD if _FORWARDED.search(title) else OpeningKind.HEADER_BLOCK
    below = next_filled(lines, index + 1)
    if below < len(lines) and (block := _header_block(lines, below, is_announced=bool(is_known))):
        return Opening(kind, below - index + block.length)
    return Opening(kind, 1, certain=bool(ruled)) if is_known else None


def _header_block(
    lines: Sequence[Line], index: int, *, is_announced: bool = False
) -> Opening | None:
    """The opening, if it starts with labelled lines such as "From:" and "Sent:"."""
    if not _LABEL.match(lines[index].content):
        return None
    values, length = _labelled_values(lines[index : index + _MOST_BLOCK_LINES])
    if "sender" not in values:
        return None
    # "From: Porto / To: Lyon / Date: 3 May" is a customer describing a shipment.
    date = values.get("date", "")
    is_in_outlook_order = list(values)[:3] == ["sender", "date", "to"]
    is_mail = (
        (is_announced and len(values) > 1)
        or ("subject" in values and ("date" in values or _ADDRESS.search(values.get("to", ""))))
        or (values.keys() >= {"subject", "to"} and _ADDRESS.search(values["sender"]))
        or (is_in_outlook_order and _TIME.search(date))
        or (_ADDRESS.search(values["sender"]) and (_TIME.search(date) or _YEAR.search(date)))
    )
    return Opening(OpeningKind.HEADER_BLOCK, length) if is_mail else None


def _labelled_values(lines: Sequence[Line]) -> tuple[dict[str, str], int]:
    """The values by kind of label, and the number of lines that they take."""
    values: dict[str, str] = {}
    length = 0
    for number, line in enumerate(lines):
        is_too_far = number - length > (1 if values.keys() >= {"subject", "to"} else 4)
        if line.depth != lines[0].depth or (is_too_far and not _ADDRESS.search(line.content)):
            break
        if not _LABEL.match(line.content):
            # A wrapped value follows its label directly, so this line starts the quoted text.
            if line.content and not lines[number - 1].content:
                break
            continue
        for kind, value in _labels_in(line.content[:2_000]):
            if kind == "sender" and "sender" in values:
                return values, length
            values.setdefault(kind, value)
        length = number + 1
    return values, length


@lru_cache(maxsize=2 * _MOST_BLOCK_LINES)  # Each line is looked at from all the lines above it.
def _labels_in(content: str) -> tuple[tuple[str, str], ...]:
    pieces = _RUN_TOGETHER_LABEL.split(content)[:: _LABEL.groups + 1]
    labels = filter(None, map(_LABEL.match, pieces))
    return tuple((label.lastgroup or "", label.string[label.end() :]) for label in labels)
