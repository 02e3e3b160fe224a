"""The ways to read a mail that stopped. A reviewer makes a card of one with a tap."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Self

from pydantic import BaseModel, ConfigDict

from sayso.desk.classification import (
    IN_PLAIN_WORDS,
    MAX_NEAREST,
    ModelResult,
    Pick,
    Requests,
    RequestType,
)
from sayso.desk.help_pages import Passage
from sayso.desk.playbooks import needs_a_record

MAX_GUESSES = 5


class Guess(BaseModel):
    """What a mail asks, about which record, and which passages answer it. Stored as JSON."""

    model_config = ConfigDict(frozen=True)

    requests: Requests
    request_id: str | None = None  # None leaves it to the desk to find the record.
    passages: tuple[str, ...] = ()  # Their keys.
    headings: tuple[str, ...] = ()

    @property
    def in_words(self) -> str:
        """Such as "a return (2143)", or "a general question: Shipping abroad"."""
        asks = " and ".join(IN_PLAIN_WORDS[each] for each in self.requests)
        about = f" ({self.request_id})" if self.request_id else ""
        return ": ".join(filter(None, (asks + about, "; ".join(self.headings))))

    def named(self, request_id: str | None, passages: Sequence[Passage]) -> Self:
        """This guess, with the record that its card would state and the headings of its answers."""
        answers = (each for each in passages if each.key in self.passages)
        return self.model_copy(
            update={
                "request_id": request_id if needs_a_record(self.requests) else None,
                "headings": tuple(each.heading or each.text[:60] for each in answers),
            }
        )

    def reworded(self, picks: Sequence[Pick], current: Mapping[str, Passage]) -> tuple[str, ...]:
        """The keys of its passages since an edit, if each is still near under its own heading."""
        near = {current[key] for pick in picks for key in pick.nearest if key in current}
        keys = [[each.key for each in near if each.heading == heading] for heading in self.headings]
        return tuple(each[0] for each in keys) if all(len(each) == 1 for each in keys) else ()


def candidates(
    answer: ModelResult,
    chosen: Guess | None,
    enabled: frozenset[RequestType],
    likely_ids: Callable[[Requests], Sequence[str | None]],
) -> Iterator[Guess]:
    """Each reading of a mail with each record or passage that it may mean, the likeliest first."""
    corrected = [chosen.requests] if chosen else []
    for requests in dict.fromkeys((*corrected, *_readings(answer, enabled))):
        ids = likely_ids(requests) if needs_a_record(requests) else [None]
        for request_id in ids:
            for passages in _passages(answer) if "question" in requests else [()]:
                yield Guess(requests=requests, request_id=request_id, passages=passages)


def _readings(answer: ModelResult, enabled: frozenset[RequestType]) -> list[Requests]:
    found = answer.classification
    if found is None:
        return [("status",)] if "status" in enabled else []
    handled = tuple(each for each in found.requests if each in enabled)
    # "You are welcome" is no answer to a mail that may ask for something.
    others = () if found.is_sure else (each for each in found.guesses if each != "thanks")
    singles = (*handled, *(each for each in others if each in enabled))
    return list(dict.fromkeys(filter(None, (handled, *((each,) for each in singles)))))


def _passages(answer: ModelResult) -> list[tuple[str, ...]]:
    """The best passage for each question, then the second best where the best is in doubt."""
    ranked = [
        pick.nearest[:1] * MAX_NEAREST if pick.is_sure and len(answer.picks) > 1 else pick.nearest
        for pick in answer.picks
    ]
    rows = (tuple(dict.fromkeys(filter(None, row))) for row in zip_longest(*ranked))
    return list(dict.fromkeys(rows))
