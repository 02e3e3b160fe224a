"""Lessons outside the running processes: reading an owner's examples, and learning at once."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError, field_validator
from rich.console import Console

from sayso.cli.live_settings import peek
from sayso.config import Config
from sayso.desk.decision import Desk
from sayso.desk.help_pages import Edition
from sayso.desk.lessons import MAX_LESSONS, Learnt, Lesson, as_requests
from sayso.errors import ConfigError, SaysoError
from sayso.inbox import lessons
from sayso.inbox.lessons import Example
from sayso.processes.agent.classifier import LocalClassifier
from sayso.records import open_sources
from sayso.store import Database
from sayso.text import decode_saved_file, storable, unix_newlines

MAX_FILE_BYTES = 50_000_000
MAX_TEXT = 10_000
MAX_SUBJECT = 1000

_SHAPE = '{"text": "Where is my parcel?", "requests": ["status"]}'


class _Line(BaseModel):
    subject: str | None = Field(default=None, max_length=MAX_SUBJECT)
    text: str = Field(max_length=MAX_TEXT)
    requests: list[str]

    @field_validator("requests", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value.split(",") if isinstance(value, str) else value


def read_examples(path: Path) -> list[Example]:
    """Reads a file of JSON lines. Raises ConfigError, which names the line, at the first fault."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Nothing was imported.")
    examples: list[Example] = []
    for number, line in enumerate(unix_newlines(decode_saved_file(data)).split("\n"), start=1):
        try:
            if line.strip():
                examples.append(_example(line))
            if len(examples) > MAX_LESSONS:
                raise ValueError(f"A desk keeps {MAX_LESSONS:,} lessons at most. Shorten the file.")
        except ValueError as error:
            raise ConfigError(f"{path}, line {number}: {error} Nothing was imported.") from None
    if not examples:
        raise ConfigError(f"{path} holds no example. Write lines such as {_SHAPE}.")
    return examples


def _example(line: str) -> Example:
    """Raises ValueError, with words for the owner."""
    try:
        fields = _Line.model_validate(
            {key.lower(): value for key, value in json.loads(line).items()}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"`{first['loc'][0]}`: {first['msg']}.") from None
    except (ValueError, AttributeError, RecursionError):
        raise ValueError(f"Write one JSON object a line, such as {_SHAPE}.") from None
    subject, text = (storable(each or "").strip() for each in (fields.subject, fields.text))
    if not (subject or text):
        raise ValueError("`text` is empty.")
    return Example(subject, unix_newlines(text), as_requests(fields.requests))


def learn_now(config: Config, database: Database, desk: str) -> None:
    """Has the local classifier learn a desk's lessons, and stores what it makes of them."""
    from sayso.processes.agent.learning.student import Student

    if config.desks[desk].classifier != "local":
        return
    source = _Keeping(database, Desk(desk, config, open_sources(config)))
    with Console(stderr=True).status("Learning") as status:
        try:
            model = LocalClassifier.load(
                base_model=config.classifier.base_model, report=status.update
            )
        except SaysoError as error:
            raise SaysoError(f"{error} The lessons are kept, and are learnt after that.") from None
        status.update("Learning")
        Student(model, desk, source).catch_up("as stored")


class _Keeping:
    def __init__(self, database: Database, desk: Desk) -> None:
        self._database, self._desk = database, desk

    def lessons(self, desk: str, model: str, after: int) -> list[Lesson]:
        return lessons.for_learning(self._database, self._desk, model, after)

    def keep(self, desk: str, learnt: Learnt) -> None:
        lessons.keep(self._database, self._desk, learnt)


class DryRunSource:
    """Gives a dry run its lessons and help pages. It creates, migrates and stores nothing."""

    def __init__(self, config: Config, desk: Desk) -> None:
        self._url, self._desk = config.database_url, desk
        version = partial(lessons.version, mailbox=desk.settings.mailbox)
        self.version = peek(config, version, "lessons") or ""

    def lessons(self, desk: str, model: str, after: int) -> list[Lesson]:
        with closing(Database(self._url)) as database:
            return lessons.for_learning(database, self._desk, model, after)

    def keep(self, desk: str, learnt: Learnt) -> None:
        pass

    def pages(self, desk: str) -> Edition:
        return self._desk.help_pages.edition()
