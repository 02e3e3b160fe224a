"""Asks a desk's sources on behalf of a page, which must not wait long for them.

Each question runs in a thread of its own. If the page gives up on it, the next page that has the
same question takes the answer, so a slow source is neither asked twice at once nor never heard.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.sources import Sources

WAIT_SECONDS = 1.5
LATE_ANSWER_SECONDS = 30  # For how long after its question a late answer is of use.
MAX_OPEN_QUESTIONS = 16  # For one desk.


@dataclass(frozen=True)
class Current:
    named: list[Record] | None = None  # Those with the id. None if the sources did not say.
    theirs: list[Record] = field(default_factory=list)  # The customer's, newest first.


@dataclass(frozen=True)
class _Question:
    sources: Sources
    ask: Callable[[Sources, str], list[Record]]
    about: str


_Answer = Future[list[Record] | None]

_open: dict[_Question, tuple[float, _Answer]] = {}
_lock = threading.Lock()


def current_records(sources: Sources, record_id: str | None, customer: str) -> Current:
    """Look up a record and a customer's records, as far as the sources answer in time."""
    by_id = _Question(sources, _with_id, record_id or "")
    by_customer = _Question(sources, _of_customer, customer)
    answers = {each: _start(each) for each in (by_id, by_customer) if each.about}
    done, _ = wait(answers.values(), WAIT_SECONDS)
    found = {each: answer.result() for each, answer in answers.items() if answer in done}
    with _lock:
        for question in found:
            _open.pop(question, None)
    return Current(found.get(by_id), found.get(by_customer) or [])


def _with_id(sources: Sources, record_id: str) -> list[Record]:
    return [match.record for match in sources.lookup(record_id)]


def _of_customer(sources: Sources, address: str) -> list[Record]:
    records = sources.all_of(address, fresh=False)  # Cached, which `recent_of` is not.
    if records is None:
        return sources.recent_of(address)
    return sorted(records, key=lambda record: record.made_on or date.min, reverse=True)


def _start(question: _Question) -> _Answer:
    now, answer = time.monotonic(), _Answer()
    with _lock:
        for each, (asked_at, late) in list(_open.items()):
            if late.done() and now - asked_at > LATE_ANSWER_SECONDS:
                del _open[each]
        if question in _open:
            return _open[question][1]
        if sum(each.sources is question.sources for each in _open) >= MAX_OPEN_QUESTIONS:
            answer.set_result(None)
            return answer
        _open[question] = now, answer
    # A daemon, so that a source which hangs cannot keep the server from stopping.
    threading.Thread(target=_answer, args=(question, answer), daemon=True).start()
    return answer


def _answer(question: _Question, answer: _Answer) -> None:
    records = None
    try:
        with suppress(SourceUnavailable):
            records = question.ask(question.sources, question.about)
    finally:  # A fault in a plug-in is logged by its thread, and the page goes on without.
        answer.set_result(records)
