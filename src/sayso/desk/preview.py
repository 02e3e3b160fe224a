"""The reply that a desk would make about a record, with no mail. Nothing is stored or sent."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from itertools import chain, islice, zip_longest
from typing import cast

from sayso.config.actions import ActionKind
from sayso.desk.classification import RequestType
from sayso.desk.decision import Desk
from sayso.desk.playbooks import needs_a_record
from sayso.desk.playbooks.request import Reply, Request, Stop, Task, TaskKind
from sayso.desk.reasons import Reason
from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.sources import Match
from sayso.errors import ConfigError
from sayso.gate.mail_draft import with_signature

_SAMPLE = 1000
_NEW_ADDRESS = "12 Example Street, Exampleton EX1 2AB"


class Occasion(StrEnum):
    """What leads to the reply."""

    ASKS = "asks"
    ASKS_AGAIN = "asks_again"
    NO_NUMBER = "no_number"
    NO_ADDRESS = "no_address"
    PHOTOS = "photos"
    MISSING = "missing"
    UNPROVEN = "unproven"
    DONE = "done"


_FURTHER_OCCASIONS = {
    "status": (Occasion.ASKS_AGAIN, Occasion.NO_NUMBER, Occasion.DONE),
    "cancel": (Occasion.UNPROVEN, Occasion.DONE),
    "address_change": (Occasion.NO_ADDRESS, Occasion.UNPROVEN, Occasion.DONE),
    "damaged": (Occasion.PHOTOS, Occasion.MISSING, Occasion.DONE),
    "refund_status": (Occasion.DONE,),
}


@dataclass(frozen=True)
class Preview:
    """A whole reply with its signature, or why there would be none."""

    text: str = ""
    phrases: dict[str, str] = field(default_factory=dict)  # As they stand in the text, in order.
    stop: Stop | None = None

    def pieces(self) -> Iterator[tuple[str, str | None]]:
        """The text in pieces, each with the key of the phrase that it is."""
        rest = self.text
        for key, words in self.phrases.items():
            before, found, after = rest.partition(words)
            if found:
                yield from ((before, None), (words, key))
                rest = after
        yield rest, None


@dataclass(frozen=True)
class Scene:
    """What a preview is asked for."""

    playbook: RequestType
    language: str
    today: date
    occasion: Occasion = Occasion.ASKS


def occasions_of(desk: Desk, playbook: str) -> list[Occasion]:
    """The occasions on which this playbook writes."""
    further = _FURTHER_OCCASIONS.get(playbook, ())
    change: ActionKind = "cancel" if playbook == "cancel" else "address_change"
    asks_for_codes = desk.system is not None and desk.system.can(change)
    return [Occasion.ASKS, *(o for o in further if asks_for_codes or o is not Occasion.UNPROVEN)]


def examples_of(desk: Desk) -> list[Match]:
    """Some of the desk's records, with each status in turn. A source that is down gives none."""
    by_status: dict[str, list[Match]] = {}
    for name, source in desk.sources.by_name.items():
        with suppress(SourceUnavailable):
            for record in islice(source.sample(), _SAMPLE):
                by_status.setdefault(record.status, []).append(Match(name, record))
    return list(filter(None, chain(*zip_longest(*by_status.values()))))


def most_telling(desk: Desk, scene: Scene, matches: Iterable[Match]) -> Match:
    """The record whose reply has the most phrases."""
    return max(matches, key=lambda each: len(preview(desk, scene, each).phrases))


def preview(desk: Desk, scene: Scene, match: Match | None) -> Preview:
    """What the desk would write to the record's customer."""
    try:
        reply = _reply(desk, scene, match)
    except SourceUnavailable as error:
        reply = Stop(Reason.LOOKUP_FAILED, str(error))
    except ConfigError as error:
        reply = Stop(Reason.DRAFT_FAILED, str(error))
    if isinstance(reply, Stop):
        return Preview(stop=reply)
    text = with_signature(reply.text, desk.mailbox)
    used = [(key, words) for key, words in reply.phrases.items() if words in text]
    return Preview(text, dict(sorted(used, key=lambda each: text.index(each[1]))))


def _reply(desk: Desk, scene: Scene, match: Match | None) -> Reply | Stop:
    if scene.occasion is Occasion.NO_NUMBER:
        return _asking_for_the_number(desk, scene.language)
    request = _request(desk, scene, match)
    if request.record and (stop := _stop_for_the_status(desk, request.record)):
        return stop
    if scene.occasion is Occasion.DONE:
        task = Task(cast("TaskKind", scene.playbook), request.address)
        return desk.playbooks.confirm((task,), request)
    reply = desk.playbooks.answer(request)
    if scene.occasion is Occasion.ASKS_AGAIN and isinstance(reply, Reply):
        return desk.playbooks.answer(replace(request, sent_before=(reply.text,)))
    return reply


def _stop_for_the_status(desk: Desk, record: Record) -> Stop | None:
    if desk.replies.needs_a_person(record.status):
        return Stop(Reason.MANUAL_STATUS)
    return None if desk.replies.has_words_for(record) else Stop(Reason.UNKNOWN_STATUS)


def _asking_for_the_number(desk: Desk, language: str) -> Reply:
    replies, ask = desk.replies, "ask.order" if desk.settings.is_a_shop else "ask.case"
    phrases = replies.phrases(language)
    keys = ("letter.greeting", "letter.opening", ask)
    said = {key: replies.without_a_record(phrases[key]) for key in keys}
    return Reply(replies.question(language), phrases=said)


def _request(desk: Desk, scene: Scene, match: Match | None) -> Request:
    record, occasion, system = match.record if match else None, scene.occasion, desk.system
    may_act = occasion is Occasion.UNPROVEN and match and system and match.source in system.sources
    passages = sorted(
        desk.help_pages.passages().values(), key=lambda each: each.language != scene.language
    )
    has_an_address = scene.playbook == "address_change" and occasion is not Occasion.NO_ADDRESS
    return Request(
        types=(scene.playbook,),
        language=scene.language,
        today=scene.today,
        received_on=scene.today,
        name=record.name if record else "",
        record=record if needs_a_record([scene.playbook]) else None,
        address=_NEW_ADDRESS if has_an_address else "",
        is_missing=occasion is Occasion.MISSING,
        has_photos=occasion is Occasion.PHOTOS,
        passages=tuple(passages[:1]),
        policies=desk.help_pages.policies(scene.language),
        system=system if may_act else None,
    )
