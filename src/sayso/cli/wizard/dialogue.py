"""Asks the wizard's questions, which a flag, the person at the terminal or a default answers."""

import getpass
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sayso.errors import ConfigError, SaysoError
from sayso.review.health import CheckResult
from sayso.text import UNSTORABLE, decode_saved_file, has_login, visible

MAX_ANSWER = 4000

_MAX_WIDTH = 96
_UNWRITTEN = " Nothing was written."
_QUOTES = "'\"‘’“”"

Answer = TypeVar("Answer")


class GoBack(Exception):
    """The person wants other choices than the question offers."""


@dataclass(frozen=True)
class Question:
    flag: str
    prompt: str
    intro: str = ""  # Said once, and only to a person.
    default: str | None = None  # Without one, an answer is required.
    is_secret: bool = False
    remembers: bool = False  # If it is asked again, its last answer is the default.


@dataclass(frozen=True)
class Secret:
    """A secret's two sources, a file and a variable.

    It has no flag of its own, since other users can see a command's arguments.
    """

    option: str
    variable: str

    @property
    def flag(self) -> str:
        return f"{self.option} or {self.variable}"


PASSWORD = Secret("--password-file", "MAIL_PASSWORD")
SMTP_PASSWORD = Secret("--smtp-password-file", "MAIL_SMTP_PASSWORD")
CLIENT_SECRET = Secret("--client-secret-file", "GOOGLE_CLIENT_SECRET")
BOT_TOKEN = Secret("--telegram-token-file", "TELEGRAM_TOKEN")
MODEL_KEY = Secret("--model-key-file", "MODEL_KEY")
SHOP_SECRET = Secret("--shop-secret-file", "SHOP_SECRET")
SHOP_WRITE_SECRET = Secret("--shop-write-secret-file", "SHOP_WRITE_SECRET")
SECRETS = (
    PASSWORD,
    SMTP_PASSWORD,
    CLIENT_SECRET,
    BOT_TOKEN,
    MODEL_KEY,
    SHOP_SECRET,
    SHOP_WRITE_SECRET,
)


class Dialogue:
    """Asks and tells on standard error, with control characters made harmless."""

    def __init__(
        self, flags: Mapping[str, str], *, is_interactive: bool, runs_checks: bool
    ) -> None:
        self.flags = dict(flags)  # Those that have not been used yet.
        self.runs_checks = runs_checks  # Whether to sign in anywhere, as a test.
        self.is_interactive = is_interactive
        self._introduced: set[str] = set()
        self._remembered: dict[Question, str] = {}
        if is_interactive:
            with suppress(ImportError):  # It gives `input` the arrow keys. Windows has its own.
                import readline  # noqa: F401

    def say(self, words: str = "") -> None:
        """Prints text, wrapped to the terminal's width."""
        columns = min(shutil.get_terminal_size().columns - 1, _MAX_WIDTH)
        width = columns if self.is_interactive else sys.maxsize
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        self.show("\n".join(map(wrapper.fill, words.split("\n"))))

    def show(self, lines: str) -> None:
        """Prints what must not be wrapped, such as a table or a command."""
        print(visible(lines), file=sys.stderr, flush=True)

    def ask(self, question: Question, read: Callable[[str], Answer]) -> Answer:
        """Asks until `read` accepts the answer, and returns its result.

        `read` refuses by raising ValueError or SaysoError. A flag answers only once.
        """
        while True:
            text = self.flags.pop(question.flag, None)
            if text is None:
                text = self._typed(question) if self.is_interactive else _default(question)
            try:
                text = _within_limits(text if question.is_secret else text.strip())
                if question.remembers and text and (question.is_secret or not has_login(text)):
                    self._remembered[question] = text
                return read(text)
            except (ValueError, SaysoError) as error:
                self.reject(question.flag, error)

    def choose(self, question: Question, *choices: str) -> str:
        """Asks for one of the choices. Its first letters will do, and mean the first that fits."""

        def read(text: str) -> str:
            for each in choices:
                if text and each.startswith(text.lower()):
                    return each
            raise ValueError(f"write one of: {', '.join(choices)}")

        return self.ask(question, read)

    def ask_if_flagged(self, flag: str, read: Callable[[str], Answer]) -> Answer | None:
        """Reads an optional flag, or returns None. A person is asked only if its value is wrong."""
        if flag not in self.flags:
            return None
        return self.ask(Question(flag, f"Another value for {flag}"), read)

    def ask_or_go_back(self, question: Question, read: Callable[[str], Answer]) -> Answer:
        """Like `ask`, but a person's empty answer raises GoBack."""

        def read_unless_empty(text: str) -> Answer:
            if not text and self.is_interactive:
                raise GoBack
            return read(text)

        hidden = "hidden; " if question.is_secret else ""
        prompt = f"{question.prompt} ({hidden}Enter for other choices)"
        return self.ask(replace(question, prompt=prompt), read_unless_empty)

    def reject(self, flag: str, error: Exception) -> None:
        """Tells a person what is wrong, so that they can try again. For a script, it raises."""
        words = str(error).rstrip()
        words = words[:1].upper() + words[1:] if isinstance(error, ValueError) else words
        words += "" if words.endswith((".", "?")) else "."
        if self.is_interactive:
            self.say(words)
            return
        kind = ConfigError if isinstance(error, ValueError | ConfigError) else SaysoError
        words = words.removesuffix(_UNWRITTEN)
        raise kind(visible(f"{flag}: {words}{_UNWRITTEN}")) from None

    def check(self, run: Callable[[], Iterable[CheckResult]]) -> None:
        """Shows checks as they pass, and raises at the first failure. Warnings are left out."""
        if not self.runs_checks:
            return
        for result in run():
            result.raise_if_failed()
            if result.verdict == "ok":
                self.show(str(result))

    def _typed(self, question: Question) -> str:
        if question.intro and question.intro not in self._introduced:
            self._introduced.add(question.intro)
            self.say(f"\n{question.intro}")
        default = self._remembered.get(question, question.default)
        offer = f" [{'the same' if question.is_secret else default}]" if default else ""
        prompt = visible(f"> {question.prompt}{offer}: ")
        try:
            text = getpass.getpass(prompt) if question.is_secret else _line(prompt)
        except UnicodeError:
            return "\0"  # `_within_limits` refuses it as no UTF-8, and the question is repeated.
        return text if text.strip() else default or ""


def missing(flag: str) -> ConfigError:
    """Returns the error for a script that left out a required flag."""
    return ConfigError(f"Give {flag}, or run `sayso init` at a terminal.{_UNWRITTEN}")


def with_secrets(flags: dict[str, str]) -> dict[str, str]:
    """Returns the flags with each secret's value, from its file or its variable."""
    flags = dict(flags)
    for secret in SECRETS:
        # A token in the environment may belong to another program's bot.
        is_wanted = secret is not BOT_TOKEN or flags.get("--telegram") == "yes"
        if secret.option in flags:
            flags[secret.flag] = _read_secret(secret.option, Path(flags.pop(secret.option)))
        elif is_wanted and os.environ.get(secret.variable):
            flags[secret.flag] = os.environ[secret.variable]
    return flags


def existing_file(typed: str) -> Path:
    """Returns the file at a path that was typed, pasted or dragged into the terminal."""
    path = existing_path(
        typed,
        if_an_address="this is the address of a database or a server, and a file is needed here. "
        "A database of orders is added to the config afterwards, as `kind: sql`",
    )
    if path.is_dir():
        raise ValueError(f"this is a folder: {path}. Name a file in it")
    return path


def existing_path(typed: str, *, if_an_address: str) -> Path:
    """Returns a file or a folder. An address may hold a password, so no error repeats one."""
    if not typed:
        raise ValueError("type the file's path, or drag the file into this window")
    # `os.path` takes an impossible name for a missing one, where `Path` would raise.
    spellings = [os.path.expanduser(each) for each in _spellings(typed)]  # noqa: PTH111
    for path in map(Path, filter(os.path.isfile, spellings)):
        return path.parent.resolve() / path.name  # A link such as latest.csv stays a link.
    for path in map(Path, filter(os.path.isdir, spellings)):
        return path.resolve()
    if has_login(typed) or "://" in typed.removeprefix("file://"):
        raise ValueError(if_an_address)
    raise ValueError(f"there is no file {typed}. Check the path, or drag the file into this window")


def _default(question: Question) -> str:
    if question.default is None:
        raise missing(question.flag)
    return question.default


def _line(prompt: str) -> str:
    if sys.stdout.isatty():
        return input(prompt)
    print(prompt, end="", file=sys.stderr, flush=True)  # Standard output is kept for results.
    return input()


def _within_limits(text: str) -> str:
    if len(text) > MAX_ANSWER:
        raise ValueError(f"an answer may have {MAX_ANSWER:,} characters at most")
    if UNSTORABLE.search(text):
        raise ValueError("this is not UTF-8 text. Check the terminal's encoding")
    if "\n" in text or "\r" in text:
        raise ValueError("an answer is one line")
    return text


def _read_secret(option: str, file: Path) -> str:
    try:
        with file.open("rb") as opened:
            text = decode_saved_file(opened.read(8 * MAX_ANSWER)).rstrip("\r\n")
    except OSError as error:
        # Its name is left out, since it may be the secret itself, given here by mistake.
        raise ConfigError(f"{option}: cannot read that file: {error.strerror}.") from None
    if not text:
        raise ConfigError(f"{option}: that file is empty.")
    return text


def _spellings(typed: str) -> Iterator[str]:
    yield typed
    text = typed.removeprefix("& ")  # PowerShell puts this before a dropped path.
    bare = text.strip(_QUOTES)
    yield from filter(None, (bare, bare.replace("''", "'")))
    with suppress(ValueError):
        if len(words := shlex.split(text)) == 1 and words[0]:
            yield words[0]
        if bare.startswith("file://"):
            yield url2pathname(urlsplit(bare).path)
