"""Lines such as "On Monday, Ada wrote:", told apart from sentences that a person typed."""

import re
from collections.abc import Sequence

from sayso.mail.quoting import client_words as words
from sayso.mail.quoting.lines import Line, Opening, OpeningKind

_LONGEST = 400
_MOST_LINES = 4
_COLONS = (":", "：")

ADDRESS = re.compile(r"\w@\w")
TIME = re.compile(r"(?<![\d.])\d\d?[:h]\d\d(?!\d)|(?:\bkl\.?|klo|kello|\d{4}) \d\d?\.\d\d")
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\b\d\d?[./-]\d\d?[./-]\d\d\b")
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


def find_attribution(lines: Sequence[Line], index: int) -> Opening | None:
    """Clients wrap a long one, so this joins lines. The longest reading wins."""
    text, found = "", None
    for count, line in enumerate(lines[index : index + _MOST_LINES], 1):
        if not line.content or line.depth != lines[index].depth:
            break
        if len(text) + len(line.content) > _LONGEST or (text and not _goes_on(text, line.content)):
            break
        text = f"{text} {line.content}".strip()
        if text.endswith((*_COLONS, ">")) or _WROTE.search(text, max(len(text) - 12, 0)):
            is_better = found is None or text.endswith(_COLONS)
            found = (judge_attribution(text, count) if is_better else None) or found
    return found


def judge_attribution(text: str, length: int) -> Opening | None:
    """`length` is the number of lines that the text came from."""
    is_dated = _starts_with_date(text)
    wrote = _WROTE.search(text) or _QUOTING.match(text)
    ends_in_mailbox = bool(_ENDS_IN_MAILBOX.search(text))
    if not (wrote or ends_in_mailbox or "Wiadomość napisana" in text):
        return None
    year, time, address = (bool(clue.search(text)) for clue in (YEAR, TIME, ADDRESS))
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


def unglue(line: str) -> list[str]:
    """Some phone clients run the reply, its attribution and the quote together in one line."""
    end = _GLUED_END.search(line)
    if not end or line.startswith(">"):
        return [line]
    starts = list(_GLUED_START.finditer(line, max(end.start() - 200, 0), end.start()))
    if not starts or not YEAR.search(line, starts[-1].start(), end.end()):
        return [line]
    start = starts[-1].start()
    pieces = line[:start], line[start : end.end()], line[end.end() :]
    return [piece for piece in pieces if piece.strip()]


def _goes_on(text: str, following: str) -> bool:
    if text.endswith((*_COLONS, "?", "!")) or _ON_DATE.match(following):
        return False
    if "<" in text and not _WROTE.search(text):  # Wrapped in or after the address.
        return not (_starts_with_date(following) and ADDRESS.search(following))
    if _starts_with_date(following) and YEAR.search(following):
        return bool(_WROTE.search(text)) and not ADDRESS.search(following)
    has_begun = YEAR.search(text) or following.startswith(("<", "(")) or _WROTE.match(following)
    return bool(_WROTE.search(text) or (_starts_with_date(text) and has_begun))


def _starts_with_date(text: str) -> bool:
    if not _DATE_FIRST.match(text):
        return False
    return bool(_ON_DATE.match(text) or YEAR.search(text) or TIME.search(text))


def _reads_as_sentence(text: str, *, is_dated: bool, has_year: bool) -> bool:
    prose = _prose(text)
    # In a full attribution, capitalised words are a name, even "We Love Mugs!".
    is_full = has_year and TIME.search(text) and "<" in text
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
    return [word for word in _PROSE.findall(text) if word and not _FILLER.fullmatch(word)]


def _is_name(name: list[str]) -> bool:
    if len(name) > 6 or any(word.endswith(".") and len(word) > 5 for word in name[:-1]):
        return False
    lower_case = sum(word[0].islower() for word in name)
    return lower_case == 0 or lower_case == len(name) <= 2
