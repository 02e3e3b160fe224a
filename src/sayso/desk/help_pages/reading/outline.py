"""Finds a page's headings, also those that only look like one, and mends its wrapped lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sayso.desk.help_pages.reading.lines import (
    BODY,
    BOLD,
    CAPITALS,
    ITEM,
    QUESTION,
    SHORT,
    Line,
    ends_a_sentence,
)
from sayso.mail.phrases import any_phrase
from sayso.text import fold

MAX_HEADING = 200

_MAX_TITLE_WORDS = 8
_NARROWEST_WRAP = 35
_ASKED = re.compile(
    r"(?:[QFPDV]|Question|Frage|Pregunta|Domanda|Pergunta|Vraag) ?\d* ?[:.)] ", re.I
)
_ANSWERED = re.compile(
    r"(?:[AR]|Answer|Antwort|R[ée]ponse|Respuesta|Risposta|Resposta|Antwoord) ?\d* ?[:.)] ", re.I
)
_NUMBERING = re.compile(r"^(?:- |§ ?\d+\.? |\d{1,2}(?:\.\d{1,2})*[.)] |\d{1,2}(?:\.\d{1,2})+ )")
_DECORATION = "=-*#_~ :"
# Stands out like a heading, and belongs to the text before it.
ASIDE = any_phrase(
    r"(?:(?:please )?note|important\w*|tip|warning|n\.?b|p\.?s|hinweis|wichtig|achtung|tipp"
    r"|bitte beachten?(?: sie)?|attention|remarque|a noter|nota|atencion|attenzione|atencao|let op"
    r"|belangrijk|exceptions?|ausnahmen?|(?:step|schritt|etape|paso|passo|stap) \d.*)\W*$"
)


@dataclass
class Section:
    """A heading with the paragraphs up to the next one. A paragraph's text may have lines."""

    heading: str = ""
    under: str = ""
    paragraphs: list[Line] = field(default_factory=list)


def sections_of(lines: list[Line]) -> Iterator[Section]:
    words = set(re.findall(r"(?<!-\n)\b\w+", "\n".join(each.text for each in lines).lower()))
    above: list[Line] = []
    section = Section()
    paragraph: list[Line] = []
    for line in (*_ranked(lines), Line("", 1)):
        if paragraph and (line.opens_paragraph or line.rank < BODY):
            section.paragraphs.append(_unwrapped(paragraph, words))
            paragraph = []
        if line.rank == BODY:
            paragraph.append(line)
            continue
        yield section
        above = [each for each in above if each.rank < line.rank]
        section = Section(line.text, above[-1].text if above else "")
        above.append(line)


def _ranked(lines: list[Line]) -> Iterator[Line]:
    """The lines, each either a heading with its bare words, or of rank `BODY`."""
    lines = [each for line in _with_whole_questions(lines) for each in _question_apart(line)]
    is_marked_up = sum(each.rank < CAPITALS for each in lines) > 1
    before = Line("", 1)
    for at, line in enumerate(lines):
        rank = _rank(line, before, lines[at + 1 : at + 4], is_marked_up)
        if rank < BODY:
            text = _without(_ASKED, _NUMBERING.sub("", line.text)).strip(_DECORATION)
        else:
            text = _without(_ANSWERED, line.text) if before.rank < BODY else line.text
        yield (before := replace(line, text=text, rank=rank))


def _with_whole_questions(lines: list[Line]) -> Iterator[Line]:
    """The lines, with a question that was wrapped once put back on one."""
    at = 0
    while at < len(lines):
        line, rest = lines[at], lines[at + 1 : at + 2]
        starts = line.opens_paragraph or line.rank == BOLD or _ASKED.match(line.text)
        is_open = len(line.text) >= _NARROWEST_WRAP and not re.search(r"[.!?:]( |$)", line.text[4:])
        if starts and is_open and rest and not rest[0].opens_paragraph:
            goes_on = rest[0].text.endswith("?") and not ITEM.match(rest[0].text)
            if goes_on and rest[0].rank == line.rank:
                line, at = replace(line, text=f"{line.text} {rest[0].text}"), at + 1
        yield line
        at += 1


def _question_apart(line: Line) -> list[Line]:
    """The line, or its question and its answer if it opens with a bold or labelled question."""
    question, mark, answer = line.text.partition("? ")
    if not (answer and (line.lead.endswith("?") or _ASKED.match(question))):
        return [line]
    return [Line(question + mark.strip(), QUESTION, True), Line(answer)]


def _rank(line: Line, before: Line, after: list[Line], is_marked_up: bool) -> int:
    """The rank of a line, by its neighbours. Where headings are marked, a plain line is none."""
    text = _NUMBERING.sub("", line.text)
    # A paragraph above a rule of dashes is a heading to Markdown.
    is_a_sentence = text.endswith(".") and len(text.split()) > _MAX_TITLE_WORDS
    if len(text) > MAX_HEADING or is_a_sentence or ASIDE.match(fold(text)):
        return BODY
    if line.rank not in (BOLD, BODY):
        return line.rank
    if not after:
        return BODY
    if _ASKED.match(text) and (text.endswith("?") or _ANSWERED.match(after[0].text)):
        return QUESTION
    is_announced = before.rank == BODY and before.text.endswith(":")
    is_apart = line.opens_paragraph or before.rank < BODY or ends_a_sentence(before.text)
    if is_announced or not (is_apart or ITEM.match(before.text)) or text[:1].islower():
        return BODY
    is_item_of_a_list = bool(ITEM.match(line.text) and ITEM.match(after[0].text))
    if text.endswith("?"):
        is_alone = not re.search(r"[.!] ", text) and not after[0].text.endswith("?")
        return QUESTION if is_alone and not is_item_of_a_list else BODY
    if ends_a_sentence(text) or line.text.startswith("- ") or not _is_title(text, after):
        return BODY
    if text.isupper():
        return CAPITALS
    if line.rank == BOLD:
        return BOLD
    may_be_wrapped = not line.opens_paragraph and len(text) > _NARROWEST_WRAP
    is_doubtful = is_marked_up or may_be_wrapped or is_item_of_a_list
    return SHORT if _leads_to_prose(after) and not is_doubtful else BODY


def _is_title(text: str, after: list[Line]) -> bool:
    """Whether the line is a few words that name a topic, and no address, price or lead-in."""
    is_a_label = len(text.split()) <= 3 and not ITEM.match(after[0].text) and _leads_to_prose(after)
    if text.endswith(":") and not is_a_label:
        return False
    has_figures = [re.search(r"\d", each.text) and not ends_a_sentence(each.text) for each in after]
    if len(text.split()) > 2 and all(has_figures[:2]) and not _leads_to_prose(after[:1]):
        return False  # The header of a table in a PDF.
    return (
        len(text.split()) <= _MAX_TITLE_WORDS
        and not re.search(r"\d\d|[@€£$]|://|[,;]$", text)
        and not after[0].text[:1].islower()
    )


def _leads_to_prose(after: list[Line]) -> bool:
    """Whether a sentence or a list comes next, perhaps after one more heading."""

    def is_prose(line: Line) -> bool:
        is_long = len(line.text.split()) > _MAX_TITLE_WORDS
        return is_long or ends_a_sentence(line.text) or bool(ITEM.match(line.text))

    is_title = after[0].opens_paragraph and not re.search(r"\d\d", after[0].text)
    is_wrapped = any(each.text[0].islower() and " " in each.text for each in after[1:2])
    return is_prose(after[0]) or is_wrapped or (is_title and any(map(is_prose, after[1:2])))


def _without(label: re.Pattern[str], text: str) -> str:
    found = label.match(text)
    return text[found.end() :] if found else text


def _unwrapped(lines: list[Line], words: set[str]) -> Line:
    """One paragraph. It keeps the breaks that the writer meant, as in a list or an address."""
    texts = [each.text for each in lines]
    width = max(map(len, texts))
    is_wrapped = any(
        len(above) >= _NARROWEST_WRAP and (text[0].islower() or above.endswith(","))
        for above, text in pairwise(texts)
    )
    parts = texts[:1]
    for above, text in pairwise(texts):
        first = text.split()[0]
        is_full = len(above) >= _NARROWEST_WRAP and len(above) + len(first) >= width * 0.85
        is_mid_sentence = not ends_a_sentence(above) and ends_a_sentence(texts[-1])
        if re.search(r"\w-$", above) and text[0].islower():
            is_compound = above[-2].isdigit() or re.split(r"\W", first)[0] in words
            parts[-1] = parts[-1] if is_compound or "/" in above.split()[-1] else parts[-1][:-1]
        elif ITEM.match(text) or above.endswith(":"):
            parts.append("\n")
        elif is_full and (is_wrapped or is_mid_sentence):
            parts.append(" ")
        else:
            parts.append(" " if re.fullmatch(r"[^\W\d]+\W?", first) and first.islower() else "\n")
        parts.append(text)
    return replace(lines[0], text="".join(parts))
