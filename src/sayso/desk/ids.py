"""Record ids as people type them, told apart from the other numbers in a mail."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from sayso.desk import words
from sayso.desk.id_context import Context, Verdict
from sayso.desk.id_shapes import JOINER, NO_WORD_AFTER, NO_WORD_BEFORE, IdShapes, id_key

__all__ = ["FoundId", "IdShapes", "find_ids", "id_key"]

_CHARACTER = r"[\dA-Za-zÀ-ÖØ-ɏ]"
_TOKEN = re.compile(rf"{_CHARACTER}++(?:[-‐‑–_/]{_CHARACTER}++)*+")
_NUMBER = re.compile(rf"(?<!\d)\d++{NO_WORD_AFTER}")
_LEADING_WORD = re.compile(r"([A-Za-z]++)[-_/]?(?=\d)")
_ORDINAL_OR_MEASURE = re.compile(r"\d+(?:st|nd|rd|th|er|e|x|[kmc]?[gml]|pcs|eur|h\d*)", re.I)
_LIST_GAP = re.compile(r"[\s,;#*•]*(?:([^\W\d]{1,5}|[&+/–-])[\s,#*•]*)?(?:also |auch )?")
_LONGEST_LIST_GAP = 16
_LONGEST_ID = 80
_MOST_JUDGED = 2_000
_MOST_UNJUDGED = 20
_NEVER = "(?!)"

# --- Shortened ids

_MOST_SPELLINGS = 5
_MOST_TRIED = 200
_DIGITS = re.compile(r"\d+")
_AND = r"and|or|plus|und|oder|sowie|et|ou|y|o|e|ed|en|of"
_UP_TO = r"to|through|thru|bis|à|au|a|al|hasta|até|t/m|tot(?: en met)?"
_LISTED = (
    rf"(?P<gap>,? (?:{_AND}|{_UP_TO})\s|\s?[,;&+/–-]\s?)"
    rf"(?:(?:la|le|el|il|o|a|die|der|de) )?[#…./-]{{0,3}}(?P<end>\d+(?:[-/]\d+)?){NO_WORD_AFTER}"
)


@dataclass(frozen=True)
class FoundId:
    """An id that a mail cites."""

    typed: str  # Exactly as it stands in the mail.
    key: str

    @property
    def spelling(self) -> str:
        """The best guess at how a source writes it."""
        return self.typed if id_key(self.typed) == self.key else self.key


def find_ids(
    subject: str, text: str, shapes: IdShapes, exists: Callable[[str], bool]
) -> tuple[FoundId, ...]:
    """The ids that a mail cites, in order, once per spelling.

    A bare number that fits records under two prefixes is returned once for each.
    """
    is_on_record = cache(exists)
    scanner = _Scanner(shapes, is_on_record)
    candidates = list(dict.fromkeys([*scanner.scan(subject), *scanner.scan(text)]))
    cited = {each.keys[0] for each in candidates if len(each.keys) == 1}
    found = [
        (FoundId(candidate.typed, key), candidate.verdict)
        for candidate in candidates
        for key in _resolve(candidate, cited, is_on_record)
    ]
    if all(verdict is Verdict.ONLY_AS_SECOND for _, verdict in found):
        return ()
    whole = dict.fromkeys(each for each, _ in found)
    if len({each.key for each in whole}) == 1:  # With several, the mail stops as it is.
        key, spellings = found[0][0].key, [each.typed for each in whole]
        shortened = _shortened_ids(f"{subject}\n\n{text}", key, spellings, is_on_record)
        whole |= dict.fromkeys(FoundId(*each) for each in islice(shortened, _MOST_UNJUDGED))
    return tuple(whole)


@dataclass(frozen=True)
class _Candidate:
    typed: str
    verdict: Verdict
    keys: tuple[str, ...]  # What it may stand for: itself, or itself with a prefix restored.


def _resolve(candidate: _Candidate, cited: set[str], exists: Callable[[str], bool]) -> list[str]:
    """The keys that a candidate stands for. Those on record, or cited in full, come first."""
    keys = [key for key in candidate.keys if exists(key)]
    if id_key(candidate.typed) in keys:
        return [id_key(candidate.typed)]
    if not keys and candidate.verdict is Verdict.CITED:
        keys = [key for key in candidate.keys if key in cited] or list(candidate.keys[:1])
    return [key for key in keys if key in cited] or keys


class _Scanner:
    """Finds and judges the candidates for an id in a text."""

    def __init__(self, shapes: IdShapes, exists: Callable[[str], bool]) -> None:
        self._shapes = shapes
        self._exists = exists
        self._prefixes = shapes.prefixes
        self._rests = [(re.compile(each.rest), each.prefixes) for each in shapes.shapes]
        forms = [each.whole for each in shapes.shapes if each.prefixes]
        forms += [each.rest for each in shapes.shapes if not re.fullmatch(r"\\d\{\d+\}", each.rest)]
        # A suffix makes another id: SO-20417-B is not SO-20417.
        self._shaped = re.compile(
            rf"{NO_WORD_BEFORE}(?:{'|'.join(forms) or _NEVER})(?:-[A-Z\d]\d?)?{NO_WORD_AFTER}",
            re.IGNORECASE,
        )

    def scan(self, text: str) -> Iterator[_Candidate]:
        last_end, last_verdict = 0, Verdict.NO
        spans = self._spans(text)
        for start, end, is_labelled in islice(spans, _MOST_JUDGED):
            context = Context(text, start, end, self._fits)
            listed_after = last_verdict if _is_list_gap(text, last_end, start) else Verdict.NO
            verdict = Verdict.CITED if is_labelled else self._judge(context, listed_after)
            last_end, last_verdict = end, verdict
            if verdict is not Verdict.NO:
                yield _Candidate(context.typed, verdict, self._keys(context.typed))
        yield from self._unjudged(text[start:end] for start, end, _ in spans)

    def _unjudged(self, rest: Iterator[str]) -> Iterator[_Candidate]:
        """Count the rest of a flood of numbers as cited, so that the mail stops."""
        seen: set[str] = set()
        for typed in rest:
            if (key := id_key(typed)) and key not in seen:
                seen.add(key)
                yield _Candidate(typed, Verdict.CITED, (key,))
                if len(seen) == _MOST_UNJUDGED:
                    return

    def _judge(self, context: Context, listed_after: Verdict) -> Verdict:
        typed = context.typed
        if not any(map(str.isalpha, typed)):
            return context.judge_number(listed_after)
        if self._shapes.pattern or self._has_our_prefix(typed):
            return context.judge_prefixed()
        verdict = context.judge_code()
        return max(verdict, listed_after) if verdict and self._fits(typed) else verdict

    def _has_our_prefix(self, typed: str) -> bool:
        """Whether it starts as our ids do. A wrong length counts, but "A4" is no A-1042."""
        word = re.match(r"[^\W\d_]*", typed)
        is_plausible = sum(map(str.isdigit, typed)) >= 3 or self._shaped.fullmatch(typed)
        return bool(word and word[0].upper() in self._prefixes and is_plausible)

    def _fits(self, typed: str) -> bool:
        if self._shapes.pattern:
            return bool(self._shapes.pattern.search(typed)) or self._shapes.pattern.groups > 0
        return any(rest.fullmatch(typed) for rest, _ in self._rests)

    def _keys(self, typed: str) -> tuple[str, ...]:
        key = id_key(typed)
        fitting = (prefixes for rest, prefixes in self._rests if rest.fullmatch(typed))
        restored = (prefix + key for prefixes in fitting for prefix in prefixes or ("",))
        return tuple(dict.fromkeys(restored)) or (key,)

    def _spans(self, text: str) -> Iterator[tuple[int, int, bool]]:
        """Where candidates stand, and whether the business's pattern matched a label too."""
        if self._shapes.pattern:
            yield from _pattern_spans(self._shapes.pattern, text)
            return
        position = 0
        for match in self._shaped.finditer(text):
            if self._is_cut_from_longer_id(text, match):
                continue
            yield from self._loose_spans(text, position, match.start())
            yield *match.span(), False
            position = match.end()
        yield from self._loose_spans(text, position, len(text))

    def _is_cut_from_longer_id(self, text: str, match: re.Match[str]) -> bool:
        """Whether it is the end of another id, as "2026/17" is of "CN/2026/17"."""
        is_continued = re.search(
            rf"[A-Z]{JOINER}$", text[max(match.start() - 2, 0) : match.start()]
        )
        return bool(is_continued) and match[0][0].isdigit()

    def _loose_spans(self, text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
        """Plain numbers, and tokens of a shape that the source does not have."""
        for token in _TOKEN.finditer(text, start, end):
            typed = token[0]
            if typed.isalpha():
                if self._shapes.may_be_id(typed) and self._exists(typed):
                    yield *token.span(), False
            elif len(typed) > _LONGEST_ID or _ORDINAL_OR_MEASURE.fullmatch(typed):
                continue
            elif self._is_one_id(typed):
                yield *token.span(), False
            else:
                for number in _NUMBER.finditer(text, *token.span()):
                    yield *number.span(), False

    def _is_one_id(self, token: str) -> bool:
        """Whether letters and digits form one id, unlike "1042/1043" or "order1042"."""
        if not (any(map(str.isdigit, token)) and any(map(str.isalpha, token))):
            return False
        if self._exists(id_key(token)):
            return True
        word = _LEADING_WORD.match(token)
        is_label = word and word[1].lower() in words.RECORD | words.REFERENCE | words.NUMBER_SIGN
        has_prose = re.search(r"[-/_][^\W\dA-Z]{3}|[a-z]{3}[-/_]", token)
        return not is_label and not has_prose


def _pattern_spans(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int, bool]]:
    for match in pattern.finditer(text):
        start, end = match.span(1 if pattern.groups and match[1] else 0)
        edges = (text[max(match.start() - 1, 0) : match.start() + 1], text[end - 1 : end + 1])
        if start < end and not any(len(edge) == 2 and _TOKEN.fullmatch(edge) for edge in edges):
            yield start, end, any(map(str.isalpha, text[match.start() : start]))


def _is_list_gap(text: str, start: int, end: int) -> bool:
    gap = _LIST_GAP.fullmatch(text, start, end) if end - start <= _LONGEST_LIST_GAP else None
    return bool(gap and "\n\n" not in gap[0] and (gap[1] or "&").lower() in words.AND)


def _shortened_ids(
    text: str, key: str, spellings: Iterable[str], exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Further ids of which only the end is typed, as in "VA-2026-0104, 0105 and 0106".

    Yields each as it was typed, and its key.
    """
    for typed in islice(spellings, _MOST_SPELLINGS):
        runs = _DIGITS.findall(typed)
        if not runs or not key.endswith(runs[-1]):
            continue
        # A plain number that is typed in full is found like any other.
        longest = len(runs[-1]) - (len(runs) == 1)
        yield from _listed_after(text, typed, key, longest, exists)
        if len(runs) > 1 and len(runs[-1]) >= 3:
            yield from _anywhere(text, key, len(runs[-1]), exists)


def _listed_after(
    text: str, typed: str, key: str, length: int, exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Shortened ids that follow the full one in a list."""
    for match in islice(re.finditer(re.escape(typed) + _LISTED, text, re.IGNORECASE), _MOST_TRIED):
        year, _, end = match["end"].replace("/", "-").rpartition("-")
        is_date = bool(year) and year not in key[:-length]
        other, gap = _with_end(key, end), match["gap"]
        if is_date or len(end) > length or other == key or not _may_end_an_id(text, match):
            continue
        # "1042, 3 of them" is no list; "1042/3" and "1042, 43" are.
        is_count = len(end) == 1 and gap.strip() in ",;-–" and " " in gap
        is_padded = len(end) == length > 2 and end.startswith("0")
        if is_padded or (not is_count and exists(other)):
            yield end, other


def _anywhere(
    text: str, key: str, length: int, exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Serial numbers without their prefix and year, as in "And has 0105 been decided?"."""
    serial = rf"(?<![\w/.-])(?<!\d )(?P<end>\d{{{length}}}){NO_WORD_AFTER}(?![-/]\d)"
    for match in islice(re.finditer(serial, text), _MOST_TRIED):
        other = _with_end(key, match["end"])
        if other != key and _may_end_an_id(text, match) and exists(other):
            yield match["end"], other


def _with_end(key: str, end: str) -> str:
    return key[: -len(end)] + end


def _may_end_an_id(text: str, match: re.Match[str]) -> bool:
    return Context(text, *match.span("end"), fits=lambda _: False).may_end_an_id()
