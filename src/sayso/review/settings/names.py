"""What a live setting and its value are called on a page."""

from collections.abc import Iterator
from contextlib import suppress

from babel import Locale
from pydantic import JsonValue, ValidationError

from sayso.config.live import DIGEST_DAILY, DIGEST_TIME, HOURS
from sayso.config.load import Keys
from sayso.config.reviewers import WorkingHours
from sayso.config.schema import LANGUAGES
from sayso.config.wording import KeptAnswer
from sayso.inbox.settings.invitations import COLLEAGUES, is_of_a_colleague
from sayso.review.settings.hours import closures_in_words, hours_in_words

_OF_ALL_DESKS = {HOURS: "Hours", DIGEST_TIME: "Time of the digest", DIGEST_DAILY: "Daily digest"}
_OF_A_DESK = {
    "playbooks": "Playbook",
    "phrases": "Wording",
    "status_wording": "Wording of statuses",
    "stages": "Stages of statuses",
    "saved_replies": "Saved replies",
    "hidden_pages": "Hidden help pages",
}


def name_of(key: Keys) -> str:
    """Such as "Playbook: address change"."""
    match key:
        case ("desks", _, "kept_answers", _):
            return "Kept answer"
        case ("desks", _, "pages", page):
            return f"Help page: {page}"
        case ("desks", _, area, *entry) if area in _OF_A_DESK:
            which = ", ".join(map(_plain, entry))
            return f"{_OF_A_DESK[area]}: {which}" if which else _OF_A_DESK[area]
    if is_of_a_colleague(key):
        return f"Colleague: {key[1]}"
    return _OF_ALL_DESKS.get(key, ".".join(key))


def area_of(subject: str) -> str:
    """The same for the subject of an audit entry, which is the start of a key with dots."""
    section, _, rest = subject.partition(".")
    desk, _, area = rest.rpartition(".")
    if section == "desks":
        return f"{_plain(area).capitalize()} of the desk {desk}"
    return rest if section == COLLEAGUES else name_of(tuple(subject.split(".")))


def lines_of(key: Keys, value: JsonValue) -> list[str]:
    """A value as lines to read."""
    if key == HOURS:
        with suppress(ValidationError):
            hours = WorkingHours.model_validate(value)
            return [hours_in_words(hours), *closures_in_words(hours)]
    if key[2:3] == ("kept_answers",):
        with suppress(ValidationError):
            kept = KeptAnswer.model_validate(value)
            return [kept.question, *_lines(kept.answer), f"In {_plain(kept.language)}"]
    if key[2:3] == ("playbooks",):
        return ["Off"] if value is None else ["On", *_lines(value)]
    return list(_lines(value))


def _lines(value: JsonValue) -> Iterator[str]:
    match value:
        case bool():
            yield "On" if value else "Off"
        case dict():
            for name, each in value.items():
                yield from (f"{_plain(name)}: {line}" for line in _lines(each))
        case list():
            yield from (line for each in value for line in _lines(each))
        case str() | int() | float():
            yield from filter(str.strip, str(value).splitlines())


def _plain(name: str) -> str:
    if name in LANGUAGES:
        return str(Locale("en").languages[name])
    return name.replace("_", " ").replace(".", " ")
