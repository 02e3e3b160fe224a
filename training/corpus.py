"""Read the training text. LABELS.md describes its formats."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from sayso.desk.classification import Question

TRAINING = Path(__file__).parent
VALIDATION = TRAINING / "validation"

_BRACKET = re.compile(r"[\[{](?P<rough>~?)(?P<labels>[a-z_,/]+): |[\]}]")
_REPORTED_AS = {"missing": "damaged", "spam": "other"}
_FIELDS = ("address", "item", "urgent")


@dataclass(frozen=True)
class Mark:
    """Words that show a request or a field. Positions count from the start of the subject."""

    labels: tuple[str, ...]  # One of these holds. Only a rough mark has several.
    start: int
    end: int
    is_rough: bool  # It is somewhere in these words, and their fields are not marked.

    @property
    def is_field(self) -> bool:
        return self.labels[0] in _FIELDS

    @property
    def requests(self) -> set[str]:
        """The labels as they are reported."""
        return {_REPORTED_AS.get(label, label) for label in self.labels}


@dataclass(frozen=True)
class Message:
    """A whole mail, with its marks still in the subject and text."""

    language: str
    subject: str
    text: str

    def parse(self, record_id: str = "4817") -> tuple[Question, list[Mark]]:
        """The mail as the model is asked about it, and its marks."""
        subject, text = (part.replace("{ID}", record_id) for part in (self.subject, self.text))
        bare = Question(
            subject=_BRACKET.sub("", subject), text=_BRACKET.sub("", text), typed_ids=(record_id,)
        )
        return bare, _marks(f"{subject}\n\n{text}")

    def requests(self) -> set[str]:
        marks = (mark for mark in self.parse()[1] if not mark.is_field)
        return {request for mark in marks for request in mark.requests}


@dataclass(frozen=True)
class Phrase:
    """A part from which mails are composed."""

    language: str
    label: str  # status, harmless, other, or mixed: a status question and another issue in one.
    topic: str
    text: str


@dataclass(frozen=True)
class Shop:
    """A business's help pages, and questions to them."""

    sections: list[tuple[str, str]]  # Heading and text.
    questions: list[tuple[str, int | None]]  # Each with the section that answers it, if one does.


def messages(folder: Path) -> list[Message]:
    paths = sorted(folder.glob("messages/*.txt"))
    return [Message(*row) for path in paths for row in _rows(path, "|", columns=3)]


def phrases() -> list[Phrase]:
    paths = sorted(TRAINING.glob("phrases/*.tsv"))
    return [Phrase(*row) for path in paths for row in _rows(path, "\t", columns=4)]


def slots() -> dict[str, list[str]]:
    """What may stand for `{ITEM}`, `{NAME}` and the like in a phrase."""
    values: dict[str, list[str]] = {}
    for slot, value in _rows(TRAINING / "slots.tsv", "\t", columns=2):
        values.setdefault(slot, []).append(value)
    return values


def shops(folder: Path) -> list[Shop]:
    return [_shop(path) for path in sorted(folder.glob("help/*.json"))]


def _shop(path: Path) -> Shop:
    written = json.loads(path.read_bytes())
    sections = written["sections"]
    answered = [(text, row) for row, each in enumerate(sections) for text in each["questions"]]
    return Shop(
        [(each["heading"], each["text"]) for each in sections],
        answered + [(text, None) for text in written["unanswered"]],
    )


def _marks(marked: str) -> list[Mark]:
    marks, opened, removed = [], [], 0
    for bracket in _BRACKET.finditer(marked):
        position = bracket.start() - removed
        removed += len(bracket[0])
        if bracket["labels"]:
            opened.append((bracket, position))
            continue
        opening, start = opened.pop()
        for choice in opening["labels"].split(","):
            marks.append(Mark(tuple(choice.split("/")), start, position, bool(opening["rough"])))
    return marks


def _rows(path: Path, separator: str, columns: int) -> list[list[str]]:
    lines = filter(None, path.read_text(encoding="utf-8").split("\n"))
    rows = (line.split(separator, columns - 1) for line in lines)
    return [[cell.strip().replace("\\n", "\n") for cell in row] for row in rows]
