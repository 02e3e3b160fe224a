"""Cuts a page's sections into passages that are short enough to quote, and whole enough."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sayso.desk.help_pages.passage import Passage, digest
from sayso.desk.help_pages.reading.language import languages_of
from sayso.desk.help_pages.reading.lines import ITEM, Line, ends_a_sentence
from sayso.desk.help_pages.reading.outline import ASIDE, MAX_HEADING, Section, sections_of
from sayso.desk.help_pages.topics import names_a_policy, names_a_topic
from sayso.desk.words import sentences
from sayso.mail.phrases import any_phrase
from sayso.text import fold

MAX_CHARACTERS = 1_200  # About 200 words.

_PIECE = 700  # Of a paragraph that has to be cut.
_MIN_ANSWER_WORDS = 8
_OPENING_QUESTION = re.compile(rf"[^.!?\n]{{8,{MAX_HEADING}}}\?(?= \S)")
_OPENING_LABEL = re.compile(r"[^\W\d][^\d.!?:,\n]{2,30}?(?=(?::| [–—-]) \S)")
_ENDED_LINE = re.compile(r"(?<=[.!?])\n")
_PAGE_TITLE = any_phrase(
    r"help|faq|questions|support|customer|polic|information|hilfe|fragen|kunden|aide|ayuda",
    r"preguntas|aiuto|assistenza|domande|ajuda|perguntas|hulp|\w*vragen|klantenservice",
)
# Opens a paragraph that leans on the one before it.
_LEANS_BACK = any_phrase(
    r"(?:however|but|otherwise|this|these|that|it|then|after that|aber|jedoch|dies|danach|dann"
    r"|ansonsten|mais|cependant|toutefois|sinon|cela|ensuite|pero|sin embargo|esto|despues|ma"
    r"|tuttavia|altrimenti|poi|mas|porem|no entanto|isto|depois|maar|echter|anders|dit|daarna)\b"
)


def cut(lines: list[Line], page: str) -> tuple[Passage, ...]:
    sections = [each for whole in sections_of(lines) for each in _by_openings(whole)]
    sections = [each for each in sections if each.paragraphs]
    found = [(each, text) for each in sections for text in _texts(each, len(sections) == 1)]
    languages = languages_of([f"{section.heading}\n{text}" for section, text in found])
    return tuple(
        Passage(digest(each.heading, text), page, each.heading, text, language, _topic(each.under))
        for (each, text), language in zip(found, languages, strict=True)
    )


def _topic(heading: str) -> str:
    """The heading, unless it is only the title of a help page."""
    return "" if _PAGE_TITLE.search(fold(heading)) and not names_a_topic(heading) else heading


def _by_openings(section: Section) -> Iterator[Section]:
    """Split a section whose paragraphs open with their own question or label, as a FAQ's do."""
    paragraphs = [each for whole in section.paragraphs for each in _entries(whole)]
    openings = [_opening(each) for each in paragraphs]
    if sum(map(bool, openings)) < max(2, len(paragraphs) / 2):
        yield section
        return
    part = replace(section, paragraphs=[])
    for paragraph, opening in zip(paragraphs, openings, strict=True):
        if opening:
            yield part
            part = Section(opening.rstrip(" .:"), section.heading)
            paragraph = Line(paragraph.text.partition(opening)[2].lstrip(" .:–—-\n"))
        part.paragraphs.append(paragraph)
    yield part


def _entries(paragraph: Line) -> list[Line]:
    """The paragraph, or its lines if each is an entry with an opening of its own."""
    lines = [Line(each) for each in paragraph.text.split("\n")]
    return lines if len(lines) > 1 and all(map(_opening, lines)) else [paragraph]


def _opening(paragraph: Line) -> str:
    text = paragraph.text.removeprefix("- ")
    if question := _OPENING_QUESTION.match(text):
        return question[0]
    label = _OPENING_LABEL.match(text)
    opening = label[0] if label and len(label[0].split()) <= 3 else paragraph.lead
    rest = text.removeprefix(opening)
    is_set_off = opening.endswith((".", ":")) or rest.startswith((".", ":", " –", " —", " -", "\n"))
    answers = len(rest.split()) >= _MIN_ANSWER_WORDS and ends_a_sentence(rest)
    is_label = is_set_off and len(opening.split()) <= 5 and not ASIDE.match(fold(opening))
    return opening if is_label and answers else ""


def _texts(section: Section, is_the_whole_page: bool) -> Iterator[str]:
    """The section whole if it has a heading and is short. Else each of its thoughts alone."""
    paragraphs = [each.text for each in section.paragraphs if each.text]
    whole = "\n\n".join(paragraphs)
    if names_a_policy(section.heading):  # A reply needs all of its steps.
        room = 2 * MAX_CHARACTERS
    elif is_the_whole_page:  # Its heading may be a mere title, above many topics.
        room = MAX_CHARACTERS // 3 if _topic(section.heading) else 0
    else:
        room = MAX_CHARACTERS if section.heading else 0
    if len(whole) <= room:
        yield from filter(None, [whole])
        return
    for thought in _thoughts(paragraphs):
        if section.heading or ends_a_sentence(thought) or len(thought.split()) >= _MIN_ANSWER_WORDS:
            yield from _pieces(thought)


def _thoughts(paragraphs: list[str]) -> Iterator[str]:
    """Each paragraph with those that cannot stand without it.

    Only neighbours decide this, so that an edit leaves the other passages as they are.
    """
    thought = ""
    for text in (each for whole in paragraphs for each in _ENDED_LINE.split(whole)):
        leans_back = (
            ITEM.match(text)
            or _LEANS_BACK.match(fold(text[:40]))
            or ASIDE.match(fold(text[:40]).partition(":")[0])
            or len(text.split()) < _MIN_ANSWER_WORDS / 2
            or not (ends_a_sentence(text) or ":" in text)
        )
        if thought and not (leans_back or thought.endswith(":")):
            yield thought
            thought = ""
        joint = "\n" if ITEM.match(text) else "\n\n"
        thought = f"{thought}{joint}{text}" if thought else text
    if thought:
        yield thought


def _pieces(text: str) -> Iterator[str]:
    """Cut a text that is too long between its lines, else its sentences, else its words."""
    if len(text) <= MAX_CHARACTERS:
        yield text
    elif "\n" in text:
        first, *others = lines = [each for each in text.split("\n") if each]
        is_lead_in = first.endswith(":") and len(first) < MAX_HEADING
        parts = (piece for line in (others if is_lead_in else lines) for piece in _pieces(line))
        yield from (f"{first}\n{each}" if is_lead_in else each for each in _packed(parts, "\n"))
    else:
        parts = (piece for each in sentences(text) for piece in textwrap.wrap(each, MAX_CHARACTERS))
        yield from _packed(parts, " ")


def _packed(parts: Iterable[str], joint: str) -> Iterator[str]:
    piece = ""
    for part in parts:
        if piece and len(piece) + len(part) > _PIECE:
            yield piece
            piece = ""
        piece = f"{piece}{joint}{part}" if piece else part
    yield piece
