"""What sets a card apart from the one that it replaces, field by field and word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import groupby, takewhile
from typing import Literal

from sayso.channels.channel import Fields, FormField, message_field
from sayso.gate.approval import Approval
from sayso.inbox import edits
from sayso.inbox.services import Services
from sayso.review.card_warnings import previous_card
from sayso.review.payload import drafter_of
from sayso.review.quotes import field_line
from sayso.text import visible

MAX_COMPARISONS = 500_000
CONTEXT_WORDS = 8

_WORD = re.compile(r"\s*\S+|\s+")  # With the space before it.
_ATOM = re.compile(r"⟦U\+\w+⟧|\w+|\W")

Kind = Literal["kept", "removed", "added"]
Piece = tuple[Kind, str]


@dataclass(frozen=True)
class Diff:
    earlier: Approval
    parts: dict[str, list[Piece]]  # Those that differ, by their label.

    @property
    def in_words(self) -> Fields:
        """Each part as it was and as it is, for where nothing can be struck through."""
        return tuple(
            (label, f"“{_without('added', pieces)}” → “{_without('removed', pieces)}”")
            for label, pieces in self.parts.items()
        )


def diff_of(services: Services, card: Approval) -> Diff | None:
    """Compare a card with the one before it. None if there is none, or if either is erased."""
    with services.database.read() as connection:
        earlier = previous_card(connection, card)
    if earlier is None or earlier.erased_at or card.erased_at:
        return None
    old, new = _fields(services, earlier), _fields(services, card)
    parts = {}
    for name, field in (old | new).items():
        was, now = (visible(each[name].value) if name in each else "" for each in (old, new))
        # Half an amount or an id, with the other half unmarked, is easily misread.
        is_one_value = card.draft.is_action and field.kind not in ("long_text", "json")
        if was != now:
            whole: list[Piece] = [("removed", was), ("added", now)]
            pieces = _merged(whole) if is_one_value else shortened(word_diff(was, now))
            parts[field_line(field.label)] = pieces
    return Diff(earlier, parts)


def word_diff(old: str, new: str) -> list[Piece]:
    """Compare two texts. The kept and removed pieces spell `old`, the kept and added ones `new`."""
    start, was, now, end = _trimmed(_WORD.findall(old), _WORD.findall(new))
    pieces: list[Piece] = [("kept", start)]
    for tag, *at in _Matcher(was, now).get_opcodes():
        before, after = "".join(was[at[0] : at[1]]), "".join(now[at[2] : at[3]])
        pieces += [("kept", before)] if tag == "equal" else _replaced(before, after)
    return _merged([*pieces, ("kept", end)])


def shortened(pieces: list[Piece]) -> list[Piece]:
    """Cut unchanged text down to a few words on each side of a change."""
    short = list(pieces)
    for place, (kind, text) in enumerate(pieces):
        words = _WORD.findall(text)
        head = words[:CONTEXT_WORDS] if place else []
        tail = words[-CONTEXT_WORDS:] if place < len(pieces) - 1 else []
        if kind == "kept" and len(words) > len(head) + len(tail) + CONTEXT_WORDS:
            short[place] = (kind, "".join([*head, " […]" if head else "[…]", *tail]))
    return short


def _without(unwanted: Kind, pieces: list[Piece]) -> str:
    return "".join(text for kind, text in pieces if kind != unwanted)


def _fields(services: Services, card: Approval) -> dict[str, FormField]:
    """Return all that an edit or a fresh draft can change, by name."""
    draft = card.draft
    header = (
        FormField("to", "To", draft.recipient_id),
        FormField("subject", "Subject", draft.subject),
    )
    form = edits.form_of(services, card) if drafter_of(services, card) else (message_field(draft),)
    return {each.name: each for each in (form if draft.is_action else (*header, *form))}


class _Matcher(SequenceMatcher[str]):
    """A matcher with a limit on its work, since difflib takes cubic time on repetitive text.

    Past the limit it finds no more matches, so the rest counts as replaced: coarser, but still
    true.
    """

    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new, autojunk=False)
        self._old = old
        self._allowance = MAX_COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self._allowance -= sum(1 + len(self.b2j.get(word, ())) for word in self._old[alo:ahi])
        if self._allowance < 0:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _replaced(old: str, new: str) -> Iterator[Piece]:
    """Split a replaced stretch, so that a changed comma does not mark the word beside it."""
    start, was, now, end = _trimmed(_ATOM.findall(old), _ATOM.findall(new))
    yield from (("kept", start), ("removed", "".join(was)), ("added", "".join(now)), ("kept", end))


def _trimmed(old: list[str], new: list[str]) -> tuple[str, list[str], list[str], str]:
    """Return their common start, what is left of each, and their common end."""
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    was, now = old[start : len(old) - end], new[start : len(new) - end]
    return "".join(old[:start]), was, now, "".join(old[len(old) - end :])


def _common(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _merged(pieces: list[Piece]) -> list[Piece]:
    runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(kind, "".join(text for _, text in run)) for kind, run in runs]
