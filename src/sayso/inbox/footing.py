"""What a reply on a reviewer's screen rests on, and how that has changed by the time of Send.

The page carries it, sealed. So words are checked against what their writer saw, however long the
page was open, and whatever has become of its card.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict

from sayso.desk.decision import Desk
from sayso.desk.record import SourceUnavailable
from sayso.desk.sources import Match
from sayso.gate.approval import (
    Broken,
    Conditions,
    DeskCondition,
    QuotedPassage,
    RecordCondition,
)
from sayso.gate.draft import Attachment, Draft
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.tokens import Tokens
from sayso.inbox.checks import record_condition
from sayso.inbox.services import Services

_PURPOSE = "footing"


@dataclass(frozen=True)
class Difference:
    """One thing that has changed under a reply. `was` is empty for something new."""

    what: str
    was: str
    now: str


class Footing(BaseModel):
    """All that a composer showed or took for granted, beside the inputs."""

    model_config = ConfigDict(frozen=True)

    key: str  # The id of its conversation, or of a draft that has none.
    origin: str | None  # The card whose words it began with.
    envelope: str  # See `envelope_of`.
    standing: str  # See `Target.standing`.
    reading: str  # See `Target.reading`.
    conditions: Conditions  # Those of that card, and the thread.
    beside: RecordCondition | None  # The record that was shown, where the card rests on none.
    greeting: str = ""  # With which a blank reply opens.
    quoted: Mapping[str, str] = {}  # The text of each passage among the conditions, by its key.
    files: tuple[Attachment, ...] = ()  # Those that may be kept.
    told: tuple[Difference, ...] = ()  # Shown again after a refusal, since a double tap skips them.

    @property
    def record(self) -> RecordCondition | None:
        return self.conditions.record or self.beside


def envelope_of(draft: Draft) -> str:
    """Hash the parts of a mail that a composer has no input for: sender, Bcc and thread."""
    details = {name: value for name, value in draft.details.items() if name != "cc"}
    blank = replace(draft, recipient_id="", subject="", message_text="", attachments=())
    return replace(blank, details=details).digest()


def seal(tokens: Tokens, footing: Footing) -> str:
    body = urlsafe_b64encode(footing.model_dump_json(exclude_defaults=True).encode()).decode()
    return f"{body}.{tokens.seal(_PURPOSE, body)}"


def unseal(tokens: Tokens, sealed: str) -> Footing | None:
    """Return the footing that the server sealed, or None if this is anything else."""
    body, _, proof = sealed.partition(".")
    if not (sealed.isascii() and hmac.compare_digest(proof, tokens.seal(_PURPOSE, body))):
        return None
    return Footing.model_validate_json(urlsafe_b64decode(body))


def out_of_date() -> Refusal:
    return conflict("out_of_date", "This page was out of date. Nothing was sent.", "Look again.")


def only_match(desk: Desk, request_id: str, *, fresh: bool) -> Match | None:
    """Return the one record with this id. Raises `SourceUnavailable`."""
    matches = [
        Match(name, record)
        for name, source in desk.sources.by_name.items()
        for record in source.lookup(request_id, fresh=fresh)
    ]
    return matches[0] if len(matches) == 1 else None


def refreshed(
    services: Services, desk: Desk | None, seen: Footing, *, fresh: bool = True
) -> tuple[Footing, list[Difference]]:
    """Ask the record and the help pages again. Returns the footing as it is now, and what differs.

    A source that cannot be asked changes nothing: the courier holds a send that rests on it.
    """
    record, basis = seen.record, seen.conditions.desk
    differences: list[Difference] = []
    if record and _is_broken(services, Conditions(record=record), fresh):
        with suppress(SourceUnavailable):
            match = only_match(desk, record.request_id, fresh=fresh) if desk else None
            now = record_condition(desk.sources, match) if desk and match else None
            differences += _in_record(record, now)
            record = now
    if basis and _is_broken(services, Conditions(desk=basis), fresh):
        with suppress(SourceUnavailable):
            basis, changed = _desk_now(services, desk, basis, seen.quoted)
            differences += changed
    is_signed = seen.conditions.record is not None
    conditions = {"record": record if is_signed else None, "desk": basis}
    update = {
        "conditions": seen.conditions.model_copy(update=conditions),
        "beside": None if is_signed else record,
    }
    return seen.model_copy(update=update), differences


def passage_difference(desk: Desk | None, quoted: QuotedPassage, was: str = "") -> Difference:
    """Say what stands in the place of a passage that is gone."""
    passages = desk.help_pages.passages().values() if desk else ()
    place = (quoted.page, quoted.heading)
    now = "\n\n".join(each.text for each in passages if (each.page, each.heading) == place)
    what = f"The help page “{quoted.heading or quoted.page}”"
    return Difference(what, was or "As in your reply", now or "Removed")


def _is_broken(services: Services, conditions: Conditions, fresh: bool) -> bool:
    return isinstance(services.checks.sources(conditions, fresh=fresh), Broken)


def _in_record(was: RecordCondition, now: RecordCondition | None) -> list[Difference]:
    if now is None:
        return [Difference(f"Record {was.request_id}", "In your records", "Not found")]
    vague = Difference(f"Record {was.request_id}", "", "It or the customer's others have changed")
    return list(_in_facts(was, now)) or [vague]


def _in_facts(was: RecordCondition, now: RecordCondition) -> Iterator[Difference]:
    old, new = (
        each.details | each.facts | {"contacts": ", ".join(each.contacts)} for each in (was, now)
    )
    for name in old | new:
        if old.get(name, "") != new.get(name, ""):
            what = name.replace("_", " ").capitalize()
            yield Difference(what, old.get(name) or "(none)", new.get(name) or "(none)")


def _desk_now(
    services: Services, desk: Desk | None, was: DeskCondition, quoted: Mapping[str, str]
) -> tuple[DeskCondition | None, list[Difference]]:
    """Take from a desk's condition what no longer holds, and say what that is."""
    if desk is None:
        return None, [Difference("The desk", "", "It has left the config")]
    kept = tuple(each for each in was.passages if each.key in desk.help_pages.passages())
    differences = [
        passage_difference(desk, each, quoted.get(each.key, ""))
        for each in was.passages
        if each not in kept
    ]
    playbooks = tuple(each for each in was.playbooks if each in desk.playbooks.enabled)
    for name in sorted({*was.playbooks} - {*playbooks}):
        differences.append(Difference(f"The playbook “{name}”", "On", "Off"))
    now = was.model_copy(update={"passages": kept, "playbooks": playbooks})
    if _is_broken(services, Conditions(desk=now), fresh=True):
        differences.append(Difference("The invoice", "As attached here", "Changed or removed"))
        now = now.model_copy(update={"files": {}})
    return now, differences
