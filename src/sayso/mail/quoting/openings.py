"""The lines with which a client opens quoted or forwarded mail.

Words taken for an opening are lost, so each rule asks for what only a client writes.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from sayso.mail.quoting import client_words as words
from sayso.mail.quoting.attributions import ADDRESS, TIME, YEAR, find_attribution, judge_attribution
from sayso.mail.quoting.lines import Line, Opening, OpeningKind, next_filled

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


def find_opening(lines: Sequence[Line], index: int) -> Opening | None:
    """The opening that starts at this line, if one does."""
    if not lines[index].content:
        return None
    return _marker(lines, index) or _header_block(lines, index) or find_attribution(lines, index)


def author_in(opening: Sequence[Line]) -> str:
    """The "From" of a header block, or else the whole opening. In lower case."""
    values = (
        value
        for line in opening
        for kind, value in _labels_in(line.content[:2_000])
        if kind == "sender"
    )
    return next(values, " ".join(line.content for line in opening)).lower()


def _marker(lines: Sequence[Line], index: int) -> Opening | None:
    """A title such as "----- Original Message -----" or "Begin forwarded message:"."""
    content = lines[index].content[:_LONGEST_MARKER]
    if _REPLY_ABOVE.fullmatch(content):
        return Opening(OpeningKind.HEADER_BLOCK, 1)
    ruled = _BETWEEN_RULES.match(content)
    title = ruled[1] if ruled else content.rstrip(":： ").strip("*")
    if ruled and _FORWARDED_BY.match(title):
        return Opening(OpeningKind.FORWARD, 1)
    if ruled and (attribution := judge_attribution(f"{title}:", 1)):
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
        or ("subject" in values and ("date" in values or ADDRESS.search(values.get("to", ""))))
        or (values.keys() >= {"subject", "to"} and ADDRESS.search(values["sender"]))
        or (is_in_outlook_order and TIME.search(date))
        or (ADDRESS.search(values["sender"]) and (TIME.search(date) or YEAR.search(date)))
    )
    return Opening(OpeningKind.HEADER_BLOCK, length) if is_mail else None


def _labelled_values(lines: Sequence[Line]) -> tuple[dict[str, str], int]:
    """The values by kind of label, and the number of lines that they take."""
    values: dict[str, str] = {}
    length = 0
    for number, line in enumerate(lines):
        is_too_far = number - length > (1 if values.keys() >= {"subject", "to"} else 4)
        if line.depth != lines[0].depth or (is_too_far and not ADDRESS.search(line.content)):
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
