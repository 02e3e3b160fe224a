"""Ready words that a reviewer can put into a reply: saved replies and help passages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sayso.desk.decision import Desk
from sayso.desk.help_pages import Passage
from sayso.desk.help_pages.shortlist import shortlist, stems_of
from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.replies import MissingFact, states_facts
from sayso.errors import ConfigError
from sayso.gate.approval import QuotedPassage
from sayso.gate.refusal import conflict
from sayso.inbox.conversations import Conversation
from sayso.text import fold

MAX_PASSAGES = 8
MAX_SEARCH = 200

ASK_FOR_NUMBER = "ask"
# A key starts with what its words rest on.
_PLAIN, _FACTS, _PASSAGE = "saved:", "facts:", "passage:"


@dataclass(frozen=True)
class Snippet:
    key: str
    title: str
    text: str
    is_whole: bool = False  # A letter with its own greeting.


def saved_replies(
    desk: Desk, conversation: Conversation, record: Record | None
) -> Iterator[Snippet]:
    """Fill in the saved replies. `record` is given only if the recipient is its contact."""
    language = desk.language_of(conversation.answer)
    with suppress(ConfigError):  # A template that was broken since the start.
        if not conversation.facts and not conversation.is_confirming:
            question = desk.replies.question(language)
            yield Snippet(ASK_FOR_NUMBER, "Ask for the number", question, is_whole=True)
    for name in desk.settings.saved_replies:
        template = desk.replies.saved(name, language) or ""
        if record or not states_facts(template):
            with suppress(MissingFact):
                key = f"{_FACTS if states_facts(template) else _PLAIN}{name}"
                yield Snippet(key, name, _filled(desk, template, record, language), is_whole=True)


def _filled(desk: Desk, template: str, record: Record | None, language: str) -> str:
    if record is None:
        return desk.replies.without_a_record(template)
    return desk.replies.fill(template, record, language)


def passages_about(desk: Desk, words: str) -> tuple[Snippet, ...]:
    """List the help passages that fit some words best, or with no words the first ones."""
    passages = list(readable_passages(desk).values())
    best = (passages[row] for row in shortlist(words[:MAX_SEARCH], passages, MAX_PASSAGES))
    stems = stems_of(words[:MAX_SEARCH])
    fitting = (each for each in best if not stems or any(map(fold(each.in_full).count, stems)))
    return tuple(map(_of_passage, fitting))


def readable_passages(desk: Desk) -> dict[str, Passage]:
    """Return the passages for a page to show, which is none while they cannot be read."""
    with suppress(SourceUnavailable):
        return desk.help_pages.passages()
    return {}


def passage_with(desk: Desk, key: str) -> Snippet | None:
    """Return a snippet's passage, or None if it has gone. Refuses if that cannot be told."""
    quoted = passage_in(key)
    try:
        passage = desk.help_pages.passages().get(quoted.key) if quoted else None
    except SourceUnavailable as error:
        problem = f"The help pages cannot be checked, so nothing was sent. {error}"
        raise conflict("help_unreadable", problem, "Try again in a moment.") from None
    return _of_passage(passage) if passage else None


def passage_in(key: str) -> QuotedPassage | None:
    """Return the passage that a snippet's key names, even if it has gone since."""
    match key.split(":", 3):
        case ["passage", digest, page, heading]:
            return QuotedPassage(key=digest, page=page, heading=heading)
    return None


def has_facts(key: str) -> bool:
    return key.startswith(_FACTS)


def _of_passage(passage: Passage) -> Snippet:
    key = f"{_PASSAGE}{passage.key}:{passage.page}:{passage.heading}"
    return Snippet(key, passage.heading or passage.page, passage.text)
