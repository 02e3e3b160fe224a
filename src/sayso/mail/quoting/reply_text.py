"""Extracts the reply text: what the sender typed, without the history that their client quoted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sayso.mail.quoting.insertions import EarlierMessages, insertions
from sayso.mail.quoting.openings import (
    RULE_LINE,
    Line,
    Opening,
    OpeningKind,
    author_in,
    find_opening,
    next_filled,
    read_line,
    unglue,
)

# "My answers are below, in red."
_ANNOUNCES_COMMENTS = re.compile(
    r"\b(?:comments?|answers?|repl(?:y|ies)|responses?|notes?|corrections?|anmerkung(?:en)?"
    r"|antworten|kommentare?|réponses?|commentaires?|remarques?|respuestas?|coment[aá]rios?"
    r"|rispost[ae]|comment[oi]|respostas?|antwoorden|opmerkingen)\b[^.!?\n]{0,30}"
    r"\b(?:in[- ]?line|below|in (?:red|blue|bold|rot|rosso|het rood)|unten|im text|ci-dessous"
    r"|en (?:rouge|rojo)|dans le texte|abajo|sotto|abaixo|(?:em|a) vermelho|hieronder)\b"
    r"|\bsee in[- ]?line\b",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"\(?(?:p\.? ?s\b|p\. ?d\.|pd:)", re.IGNORECASE)
_INDENT = ("    ", "\t")


@dataclass(frozen=True)
class ReplyText:
    text: str
    openings: tuple[OpeningKind, ...]  # Those that the sender's client wrote, not quoted ones.


@dataclass(frozen=True)
class Parties:
    """Names and addresses in lower case, by which an opening tells who wrote a quoted message."""

    sender: tuple[str, ...] = ()
    business: tuple[str, ...] = ()


def extract_reply_text(
    text: str, earlier: EarlierMessages, parties: Parties, *, is_reply: bool
) -> ReplyText:
    """Keep the sender's lines, and whatever they typed into or below the quoted ones."""
    lines = [read_line(piece) for raw in text.split("\n") for piece in unglue(raw)]
    quoted, own, openings = _sort_lines(lines)
    kept = {index: lines[index].raw for index in own}
    expects_comments = bool(_ANNOUNCES_COMMENTS.search("\n".join(kept.values())))
    is_held = False
    for number, message in enumerate(quoted):
        its_lines = [lines[index] for index in message.lines]
        additions = earlier.additions([line.content for line in its_lines])
        if additions is not None:
            is_held = True
        # With no opening, in a mail that answers nothing, ">" may be the sender's bullet.
        elif expects_comments or (number == 0 and not is_reply):
            additions = dict(enumerate(line.raw for line in its_lines))
        elif OpeningKind.FORWARD in openings:
            additions = {}
        else:
            additions = _typed_into(its_lines, message.author, parties)
            if number == len(quoted) - 1:
                additions |= _typed_below(its_lines)
        kept |= {message.lines[position]: words for position, words in additions.items()}
    words = tidy("\n".join(kept[index] for index in sorted(kept)))
    # If nothing is left, the sender wrote inside a quote that we cannot compare.
    is_all_quote = not words and not is_held and OpeningKind.FORWARD not in openings
    return ReplyText(tidy(text) if is_all_quote else words, tuple(openings))


def tidy(text: str) -> str:
    """Trim the lines, and collapse runs of empty ones."""
    trimmed = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").split("\n"))
    return re.sub(r"\n{3,}", "\n\n", trimmed).strip()


@dataclass(frozen=True)
class _Quoted:
    author: str  # What its opening says of that, in lower case.
    lines: list[int]


def _typed_into(lines: Sequence[Line], author: str, parties: Parties) -> dict[int, str]:
    """What reads as the sender's inside a quoted message that we do not hold, by line."""
    if any(name in author for name in parties.sender):
        return {}  # All of their earlier mail is in their voice.
    # Deeper lines are of an earlier mail, which may be theirs.
    depth = min((line.depth for line in lines if line.content), default=0)
    contents = [line.content if line.depth == depth else "" for line in lines]
    return insertions(contents, is_ours=any(name in author for name in parties.business))


def _typed_below(lines: Sequence[Line]) -> dict[int, str]:
    """A P.S. or last request at the end of unmarked history, which may be the sender's."""
    for position, line in enumerate(lines):
        if line.depth == 0 and _POSTSCRIPT.match(line.content):
            return {each: lines[each].raw for each in range(position, len(lines))}
    filled = [position for position, line in enumerate(lines) if line.content]
    if len(filled) < 2 or lines[filled[-1]].depth > 0:
        return {}
    last_line = lines[filled[-1]].content
    return {filled[-1]: last_line} if insertions([last_line], is_ours=False) else {}


def _sort_lines(lines: Sequence[Line]) -> tuple[list[_Quoted], list[int], list[OpeningKind]]:
    """The quoted messages, the sender's line numbers, and the sender's openings.

    The first quoted message holds the ">" lines above any opening.
    """
    quoted = [_Quoted("", [])]
    own: list[int] = []
    openings: list[OpeningKind] = []
    history_end = index = 0  # Up to `history_end`, lines are history even without a ">".
    while index < len(lines):
        is_unmarked = index >= history_end and lines[index].depth == 0
        opening = _confirmed_opening(lines, index)
        if opening is None:
            (own if is_unmarked else quoted[-1].lines).append(index)
            index += 1
            continue
        # Apple Mail puts its own opening inside the quote.
        if is_unmarked or (len(quoted) == 1 and not any(lines[i].content for i in quoted[0].lines)):
            openings.append(opening.kind)
        quoted.append(_Quoted(author_in(lines[index : index + opening.length]), []))
        index += opening.length
        if is_unmarked:
            _drop_rule_above(lines, own)
            history_end = _end_of_unmarked_history(lines, index, opening)
    return quoted, own, openings


def _confirmed_opening(lines: Sequence[Line], index: int) -> Opening | None:
    """The opening at this line. An uncertain one counts only above quote marks."""
    opening = find_opening(lines, index)
    if opening is None or opening.certain or lines[index].depth > 0:
        return opening
    below = next_filled(lines, index + opening.length)
    return opening if below < len(lines) and lines[below].depth > 0 else None


def _end_of_unmarked_history(lines: Sequence[Line], start: int, opening: Opening) -> int:
    """The index at which history without ">" marks ends.

    Outlook marks nothing, so all below its opening is history. Other clients mark or indent it.
    """
    first = next_filled(lines, start)
    if first == len(lines) or lines[first].depth > 0:
        return start
    if opening.kind is OpeningKind.ATTRIBUTION and lines[first].raw.startswith(_INDENT):
        for index in range(first, len(lines)):
            if lines[index].content and not lines[index].raw.startswith((*_INDENT, ">")):
                return index
    return len(lines)


def _drop_rule_above(lines: Sequence[Line], own: list[int]) -> None:
    """Remove a line of dashes just above an opening from the sender's lines."""
    for position in range(len(own) - 1, max(len(own) - 4, -1), -1):
        if content := lines[own[position]].content:
            if RULE_LINE.fullmatch(content):
                del own[position]
            return
