"""What a mail asks for, and the desk's guesses at it, in plain words.

What these return is ready to show: each string has passed `visible`.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sayso.channels.channel import Fields
from sayso.config.playbooks import PLAYBOOKS
from sayso.desk.classification import IN_PLAIN_WORDS, REQUEST_TYPES, RequestType
from sayso.desk.decision import Desk
from sayso.desk.guesses import Guess
from sayso.desk.help_pages import Passage
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.inbox.conversations import Conversation
from sayso.inbox.stops import key_of
from sayso.inbox.tasks import Task
from sayso.text import one_line, visible

MAX_OFFERED = 3
MAX_QUOTED = 200  # Characters. The whole mail is never more than a tap away.

# Each joins a request to its record, as in "a return of order 2143".
_PREPOSITIONS: dict[RequestType, str] = {
    "status": "about",
    "return": "of",
    "exchange": "for",
    "cancel": "of",
    "address_change": "for",
    "damaged": "in",
    "refund_status": "for",
    "invoice": "of",
    "complaint": "about",
}
# Where its own name will not do for a button.
_SHORT_NAMES: dict[RequestType, str] = {"address_change": "new address", "refund_status": "refund"}


def record_in_words(about: Conversation | Task, request_id: str | None) -> str:
    """Name a record. Only a shop's is called an order."""
    number = visible(one_line(request_id or ""))
    return f"order {number}" if number and about.is_about_an_order else number


def requests_in_words(requests: Sequence[RequestType], record: str = "") -> str:
    """Name requests as they read after "Looks like". The record goes with the first it fits."""
    names = {each: IN_PLAIN_WORDS[each] for each in requests}
    if record and (first := next((each for each in names if each in _PREPOSITIONS), None)):
        names[first] += f" {_PREPOSITIONS[first]} {record}"
    *others, last = names.values() or [""]
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(phrase: str) -> str:
    """Start a phrase with a capital, and leave a record's id in it as it is."""
    return phrase[:1].upper() + phrase[1:]


def quoted(words: str, limit: int = MAX_QUOTED) -> str:
    """Put someone's words on one line, in quotation marks. Empty if there are none."""
    line = one_line(words)
    return line and f"“{visible(line if len(line) <= limit else f'{line[: limit - 1]}…')}”"


def requests_of(conversation: Conversation, limit: int = MAX_QUOTED) -> Fields:
    """List each request of a mail by name, with the words that show it if there are any."""
    classification = conversation.answer.classification
    found = classification.found if classification else ()
    return tuple(
        (capitalised(IN_PLAIN_WORDS[request]), quoted(words, limit))
        for request in conversation.requests
        for words in [each.words for each in found if each.type == request] or [""]
    )


def best_guess(conversation: Conversation) -> str:
    """Say in a sentence what a mail seems to be. Empty if the classifier made nothing of it."""
    requests, request_id = conversation.requests, conversation.request_id
    if conversation.is_confirming and conversation.needs_a_person:
        return "The task is done, and the customer has not had its confirmation"
    if conversation.is_spam:
        return "Looks like spam or a cold pitch"
    if not requests:
        return ""
    for guess in conversation.guesses[:1]:
        request_id = guess.request_id or request_id
        requests = requests if _is_partial(guess, conversation) else guess.requests
    return f"Looks like {requests_in_words(requests, record_in_words(conversation, request_id))}"


@dataclass(frozen=True)
class Reading:
    """One of a stop's guesses, of which a tap makes the card."""

    key: str
    guess: Guess
    label: str
    record_state: str  # What tells its record from the sender's others, if the mail names none.
    passages: tuple[Passage, ...]  # Those that its reply would quote.

    @property
    def in_words(self) -> str:
        return f"{self.label} ({self.record_state})" if self.record_state else self.label

    @property
    def excerpts(self) -> list[tuple[str, str]]:
        """Where each passage stands, and its text."""
        return [(place_of(each.page, each.heading), visible(each.text)) for each in self.passages]


def readings_of(desk: Desk | None, conversation: Conversation) -> tuple[Reading, ...]:
    """Return the likeliest guesses of an open stop, but none whose passage has changed since."""
    if desk is None or not (conversation.is_open_stop and conversation.guesses):
        return ()
    passages: dict[str, Passage] = {}
    with suppress(SourceUnavailable):  # No card could quote them either.
        passages = desk.help_pages.passages()
    return tuple(
        _reading(conversation, guess, [passages[key] for key in guess.passages])
        for guess in conversation.guesses
        if passages.keys() >= set(guess.passages)
    )[:MAX_OFFERED]


def place_of(page: str, heading: str) -> str:
    """Say where a passage stands in the help pages."""
    return f"{visible(one_line(page))}{f', under {quoted(heading)}' if heading else ''}"


def playbooks_that_are_off(desk: Desk | None, conversation: Conversation) -> Iterator[str]:
    """Say which playbooks could have answered a stop, and how to switch them on."""
    is_for_its_scope = {Reason.OUT_OF_SCOPE, Reason.SECOND_ISSUE} & set(conversation.reasons)
    if desk is None or conversation.is_spam or not is_for_its_scope:
        return
    unanswered = [each for each in conversation.requests if each not in desk.settings.playbooks]
    for name in filter(PLAYBOOKS.__contains__, unanswered):
        what = "this" if len(unanswered) == 1 else "a part of this"
        yield (
            f"The {name} playbook could have answered {what}, but it is off. "
            f"Switch it on under Settings (in sayso.yaml: desks.{desk.name}.playbooks)."
        )


def corrections_for(conversation: Conversation) -> tuple[dict[str, str], dict[str, str]]:
    """Return the corrections of one tap: those that replace its requests, and those that add one.

    Each maps the names of the requests, with commas between them, to a button's label.
    """
    labels = {each: _SHORT_NAMES.get(each, each).capitalize() for each in REQUEST_TYPES}
    asked = [each for each in conversation.requests if each != "thanks"]  # It stands only alone.
    further = [each for each in labels if asked and each not in (*asked, "thanks")]
    return (
        {str(each): label for each, label in labels.items()},
        {",".join((*asked, each)): f"+ {labels[each]}" for each in further},
    )


def _reading(conversation: Conversation, guess: Guess, passages: list[Passage]) -> Reading:
    record = record_in_words(conversation, guess.request_id)
    label = requests_in_words(guess.requests, record)
    if headings := " and ".join(quoted(each.heading or each.text, 60) for each in passages):
        label = headings if guess.requests == ("question",) else f"{label}, with {headings}"
    label = f"Only {label}" if _is_partial(guess, conversation) else capitalised(label)
    listed = (each for each in conversation.choices if each.id == guess.request_id)
    states = (", of ".join(filter(None, (each.status, each.made_on))) for each in listed)
    is_too_late = Reason.TOO_LATE in conversation.reasons
    return Reading(
        key=key_of(guess),
        guess=guess,
        label=f"Tell them where {record} stands" if is_too_late else label,
        record_state=visible(one_line(next(states, ""))),
        passages=tuple(passages),
    )


def _is_partial(guess: Guess, conversation: Conversation) -> bool:
    """Say whether a guess would leave some of the mail's requests unanswered."""
    return set(guess.requests) < set(conversation.requests)
