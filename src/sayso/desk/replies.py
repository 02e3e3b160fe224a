"""A desk's wording: its phrases, templates and saved replies, with facts filled in by code."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

from sayso.config.records import BUILT_IN_FACTS
from sayso.config.schema import LANGUAGES, DeskSettings
from sayso.config.section import did_you_mean
from sayso.desk.first_names import first_name
from sayso.desk.phrases import Value, parse_phrases, with_elisions, written
from sayso.desk.record import Fact, Record
from sayso.desk.statuses import PARTLY_REFUNDED, in_words, is_code, meaning_of
from sayso.errors import ConfigError, SaysoError
from sayso.text import decode_saved_file, one_line, unix_newlines

PLACEHOLDER = re.compile(r"\{\s*([^{}\s]*)\s*\}")
MAX_TEMPLATE_BYTES = 40_000
# Under these keys, the desk's `phrases` take the place of a template file for a whole reply.
STATUS_TEMPLATE, ASK_TEMPLATE = "template.status", "template.ask"

NAMES = ("first_name", "name")
_NAME_AND_ITS_SPACE = re.compile(r",? ?\{\s*name\s*\}")
_FIRST_NAME_AND_ITS_SPACE = re.compile(r",? ?\{\s*first_name\s*\}")

_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
# A full stop or colon must end its word, or it could be part of a link.
_PUNCTUATION = re.compile(r"[ \n,;!?¿¡()–—-]|[.:](?=\s|$)")
_QUESTIONED = re.compile(r"\{\s*status\s*\}\W*\?")


class MissingFact(SaysoError):
    """The reply needs a fact that the record does not give."""


class Replies:
    """One desk's phrases, templates, saved replies and wording of statuses."""

    def __init__(self, settings: DeskSettings, declared: Iterable[str] = ()) -> None:
        self._folder = settings.templates
        self._language = settings.language
        self._reworded = {str(language): each for language, each in settings.phrases.items()}
        self._saved = {
            name: {settings.language: words} if isinstance(words, str) else words
            for name, words in settings.saved_replies.items()
        }
        self._wording = {_plain(status): words for status, words in settings.status_wording.items()}
        self._manual = frozenset(map(_plain, settings.manual_statuses))
        self.placeholders = (*BUILT_IN_FACTS, "first_name", *declared)
        self._is_a_shop = settings.is_a_shop
        self._own_words = tuple(_own_words(settings))

    def check(self) -> None:
        """Raise `ConfigError` for any template or wording that could not be used."""
        if self._folder and not self._folder.is_dir():
            raise ConfigError(f"There is no folder {self._folder}. Check `templates`.")
        for language in LANGUAGES:
            self.template(language)
            self.question(language)
            self.phrases(language)
        for key, words in self._own_words:
            self._check_placeholders(words, key)
        for name, wordings in self._saved.items():
            if not (wordings and all(words.strip() for words in wordings.values())):
                raise ConfigError(f"The saved reply '{name}' is empty. Write it, or remove it.")
            for words in wordings.values():
                self._check_placeholders(words, f"The saved reply '{name}'")
        for status, of_status in self._wording.items():
            for words in of_status.values():
                self._check_placeholders(words, f"status_wording of '{status}'")

    def needs_a_person(self, status: str) -> bool:
        """Whether the status is one of `manual_statuses`."""
        stage = status.removesuffix(PARTLY_REFUNDED)
        names = (status, stage, meaning_of(status), meaning_of(stage))
        return any(_plain(name) in self._manual for name in names if name)

    def has_words_for(self, record: Record) -> bool:
        """Whether a reply can state the status: it is no code, or the code has a wording."""
        return bool(not _has_code(record) or meaning_of(record.status) or self._wordings(record))

    def template(self, language: str) -> str | None:
        """The owner's text for a whole status reply, if there is one."""
        if not (own := self._whole(STATUS_TEMPLATE, language)):
            return None
        template, place = own
        self._check_placeholders(template, place)
        if "status" not in PLACEHOLDER.findall(template):
            raise ConfigError(f"{place} never states the status. Add {{status}}.")
        return template

    def phrases(self, language: str) -> dict[str, str]:
        """Every phrase by its key: from the desk's `phrases`, else its templates, else ours."""
        phrases = our_phrases(language)
        if path := self._own(f"phrases/{language}.txt"):
            in_the_file = parse_phrases(_read(path), str(path))
            phrases = phrases | self._checked(in_the_file, language, str(path))
        reworded = self._reworded.get(language, {})
        own = {key: reworded[key] for key in reworded.keys() - {STATUS_TEMPLATE, ASK_TEMPLATE}}
        return phrases | self._checked(own, language, f"phrases.{language}")

    def whole_replies(self, language: str) -> dict[str, str]:
        """The owner's templates for whole replies, by their keys. Most desks have none."""
        found = {key: self._whole(key, language) for key in (STATUS_TEMPLATE, ASK_TEMPLATE)}
        return {key: own[0] for key, own in found.items() if own}

    def question(self, language: str) -> str:
        """The reply that asks for the record's number."""
        if own := self._whole(ASK_TEMPLATE, language):
            template, place = own
        else:
            said, key = self.phrases(language), "ask.order" if self._is_a_shop else "ask.case"
            template = f"{said['letter.greeting']}\n\n{said['letter.opening']} {said[key]}"
            place = f"Each of letter.greeting, letter.opening and {key} in phrases/{language}.txt"
        if states_facts(template):
            raise ConfigError(f"{place} is used where there is no record. Remove its placeholders.")
        return self.without_a_record(template)

    def saved(self, name: str, language: str) -> str | None:
        """A saved reply in this language, else in the desk's, else in any."""
        wordings = {str(k): v for k, v in self._saved.get(name, {}).items()}
        in_order = (*map(wordings.get, (language, self._language)), *wordings.values())
        return next(filter(None, in_order), None)

    def without_a_record(self, template: str) -> str:
        """Fill a template that states no facts, leaving the name out."""
        return _fill(template, Record("", "", ()), "", self._language)

    def fill(
        self, template: str, record: Record, language: str, values: Mapping[str, Value] = {}
    ) -> str:
        """Put the record's facts, and any further values, into a text. Raises `MissingFact`."""
        states_status = "status" in PLACEHOLDER.findall(template) and "status" not in values
        status = self._status(record, language) if states_status else ""
        return _fill(template, record, status, language, values)

    def rewords(self, record: Record, language: str) -> bool:
        """Whether a reply in this language states the status by the owner's `status_wording`."""
        wordings = self._wordings(record)
        return language in wordings or bool(wordings and not _in_plain_words(record, language))

    def _status(self, record: Record, language: str) -> str:
        if not record.status:
            raise MissingFact("The reply needs {status}, which is empty.")
        plain, wordings = _in_plain_words(record, language), self._wordings(record)
        if language in wordings:
            return _fill(wordings[language], record, plain or record.status, language)
        if plain:
            return plain
        if not wordings:
            raise MissingFact(f"The reply needs {{status}}, and '{record.status}' has no wording.")
        other = wordings.get(self._language) or next(iter(wordings.values()))
        return _fill(other, record, record.status, language)

    def _wordings(self, record: Record) -> dict[str, str]:
        """The business's wordings of the status, or of a code's English words, by language."""
        meaning = meaning_of(record.status) if _has_code(record) else None
        return {
            str(language): words
            for name in filter(None, (meaning, record.status))
            for language, words in self._wording.get(_plain(name), {}).items()
        }

    def _whole(self, key: str, language: str) -> tuple[str, str] | None:
        """The owner's template for a whole reply, and its place. An empty key sets a file aside."""
        if (words := self._reworded.get(language, {}).get(key)) is not None:
            return (words, f"phrases.{language}, {key}") if words else None
        path = self._own(f"ask/{language}.txt" if key == ASK_TEMPLATE else f"{language}.txt")
        return (_read(path), str(path)) if path else None

    def _checked(self, own: dict[str, str], language: str, place: str) -> dict[str, str]:
        ours = our_phrases(language)
        for key, words in own.items():
            if key not in ours:
                raise ConfigError(f"{place}: there is no phrase '{key}'.{did_you_mean(key, ours)}")
            self._check_placeholders(words, f"{place}, {key}", PLACEHOLDER.findall(ours[key]))
        return own

    def _own(self, name: str) -> Path | None:
        """The owner's file of this name. Each is read at each use, so an edit needs no restart."""
        return path if self._folder and (path := self._folder / name).exists() else None

    def _check_placeholders(self, text: str, place: str, further: Iterable[str] = ()) -> None:
        known = (*further, *self.placeholders)
        for name in PLACEHOLDER.findall(text):
            if name not in known:
                hint = did_you_mean(name, known, 0.5) or " Declare it under `facts`."
                raise ConfigError(f"{place}: {{{name}}} is no placeholder.{hint}")


def states_facts(template: str) -> bool:
    """Whether a template needs a record: it has a placeholder other than the name."""
    return bool(set(PLACEHOLDER.findall(template)) - set(NAMES))


@cache
def courtesies(language: str) -> tuple[str, ...]:
    """The phrases that a model may use around the placeholders."""
    listed = (files("sayso.desk") / "courtesy" / f"{language}.txt").read_text(encoding="utf-8")
    return tuple(phrase.strip() for phrase in re.split(r"[,\n]", listed) if phrase.strip())


def adds_nothing(wording: str, language: str) -> bool:
    """Whether a model's wording states the id and the status, and otherwise only courtesies.

    The model writes around placeholders and never sees a fact. No list of forbidden promises could
    be complete, so only listed courtesies pass. Those hold no word for time, progress, money or
    "not".
    """
    used = PLACEHOLDER.findall(wording)
    if used.count("status") != 1 or "request_id" not in used or set(used) - set(BUILT_IN_FACTS):
        return False
    if _QUESTIONED.search(wording):
        return False
    around = PLACEHOLDER.sub(",", wording.replace("’", "'"))
    if _WORD.sub("", _PUNCTUATION.sub("", _WORD.sub("w", around))):
        return False
    # A phrase does not reach across punctuation or a placeholder.
    clauses = re.split(r"[^\w '-]", around.casefold())
    return all(_is_all_courtesy(tuple(_WORD.findall(clause)), language) for clause in clauses)


def _has_code(record: Record) -> bool:
    return record.has_code or is_code(record.status.removesuffix(PARTLY_REFUNDED))


def _in_plain_words(record: Record, language: str) -> str | None:
    """The status as a customer may read it, or None for an unknown code."""
    if _has_code(record):
        meaning = meaning_of(record.status)
        return meaning and in_words(meaning, language)
    if record.status.endswith(PARTLY_REFUNDED):
        stage = record.status.removesuffix(PARTLY_REFUNDED)
        return f"{stage}, {in_words('partly refunded', language)}"
    return record.status


def _fill(
    text: str, record: Record, status: str, language: str, values: Mapping[str, Value] = {}
) -> str:
    given = first_name(record.name)
    built_in = {"name": record.name, "first_name": given, "request_id": record.id, "status": status}

    def value_of(match: re.Match[str]) -> str:
        name = match[1]
        if name in values:
            return written(values[name], language)
        fact = record.declared.get(name) or Fact(built_in.get(name, ""))
        if fact.problem or not fact.value:
            raise MissingFact(f"The reply needs {{{name}}}, which {fact.problem or 'is empty'}.")
        return written(fact, language)

    if not record.name:
        text = _NAME_AND_ITS_SPACE.sub("", text)
    if not given and "first_name" not in record.declared:
        text = _FIRST_NAME_AND_ITS_SPACE.sub("", text)
    # One pass, so that braces inside a fact stay text.
    return with_elisions(PLACEHOLDER.sub(value_of, text), language).strip()


def _own_words(settings: DeskSettings) -> Iterator[tuple[str, str]]:
    """Each text under the desk's `playbooks`, with its key."""
    for name, playbook in settings.playbooks.items():
        for key, value in vars(playbook).items():
            for words in value.values() if isinstance(value, dict) else [value]:
                if isinstance(words, str):
                    yield f"playbooks.{name}.{key}", words


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEMPLATE_BYTES:
            raise ConfigError(f"{path} is over {MAX_TEMPLATE_BYTES:,} bytes. Shorten it.")
        return unix_newlines(decode_saved_file(path.read_bytes()))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None


@cache
def our_phrases(language: str) -> dict[str, str]:
    file = files("sayso.desk") / "templates" / "phrases" / f"{language}.txt"
    return parse_phrases(file.read_text(encoding="utf-8"), file.name)


def _plain(status: str) -> str:
    return one_line(status).casefold()


def _is_all_courtesy(words: tuple[str, ...], language: str) -> bool:
    """Whether the words can be cut into listed phrases, with none left over."""
    phrases = _phrases(language)
    reached = {0}
    for end in range(1, len(words) + 1):
        if any(words[start:end] in phrases for start in reached):
            reached.add(end)
    return len(words) in reached


@cache
def _phrases(language: str) -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(phrase.casefold().split()) for phrase in courtesies(language))
