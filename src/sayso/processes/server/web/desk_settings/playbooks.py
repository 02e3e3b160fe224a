"""The page that switches a desk's playbooks on and off, and holds their few settings."""

from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_type_hints

from fastapi import APIRouter, Form, Response

from sayso.config.playbooks import PLAYBOOKS, WITHOUT_A_RECORD, PlaybookSettings
from sayso.config.schema import StageName
from sayso.desk.gaps import Gap, gaps_of
from sayso.desk.record import SourceUnavailable
from sayso.desk.rewording import fault_in
from sayso.gate.refusal import Refusal, not_found
from sayso.inbox.settings import changes
from sayso.processes.server.web.desk_settings.editing import (
    Changing,
    Editing,
    Viewing,
    mistake,
    typed,
)
from sayso.processes.server.web.session import Inputs, starting_with

# Each playbook's title, and what it does.
ABOUT = {
    "status": ("Order status", "Says where an order or case stands, with its tracking."),
    "return": ("Returns", "Gives the last day, and the steps."),
    "exchange": ("Exchanges", "Gives the last day, and the steps."),
    "cancel": ("Cancellations", "Takes the request if the order has not left."),
    "address_change": ("New addresses", "Takes the new address if the order has not left."),
    "damaged": ("Damaged or missing", "Apologises, asks for photos, and gives you a task."),
    "refund_status": ("Refund status", "Says what was refunded, and when it will show."),
    "invoice": ("Invoices", "Sends the invoice, as a link or a PDF."),
    "question": ("Questions", "Answers from your help pages and kept answers."),
    "thanks": ("Thank-yous", "Answers a thank-you with one line."),
}
# The label of each setting, and what holds while it is empty.
_DAYS = {
    "late_after_days": ("Days on its way until a parcel is late", "If it has no estimate."),
    "within_days": ("Days after delivery in which to ask", "Without it, each such mail stops."),
}
_WORDS = {
    "instructions": ("Your instructions", "If empty, your help pages are quoted."),
    "after_dispatch": ("What they can do once it has left", "If empty, Sayso’s words are used."),
    "time_to_show": ("How long a refund takes to show", "If empty, your help pages are quoted."),
}
_MODELS = get_type_hints(PlaybookSettings)

router = APIRouter(prefix="/settings/playbooks")


@dataclass(frozen=True)
class Row:
    """One playbook on the page."""

    name: str
    title: str
    does: str
    is_on: bool
    can_be_on: bool
    window: int | None
    days: dict[str, tuple[str, str]]
    words: dict[str, tuple[str, str]]
    inputs: dict[str, str]  # By the names in its form.
    gaps: list[Gap]


@router.get("")
def show_playbooks(editing: Viewing, open: str = "") -> Response:
    return _page(editing, open)


@router.post("/stages")
def save_stages(editing: Changing, inputs: Inputs) -> Response:
    stages = editing.read("stages").value | starting_with("stage:", inputs)
    try:
        editing.save({("stages",): {key: each for key, each in stages.items() if each}})
    except Refusal as refusal:
        return _page(editing, refusal=refusal)
    return editing.saved("playbooks")


@router.post("/{name}/switch")
def switch(name: str, editing: Changing, on: Annotated[bool, Form()]) -> Response:
    require_playbook(name)
    try:
        if not on and editing.desk.playbooks.enabled == {name}:
            raise mistake("on", "A desk needs one playbook. Switch on another first.")
        editing.save({("playbooks", name): last_settings(editing, name) if on else None})
    except Refusal as refusal:
        return _page(editing, refusal=refusal)
    return editing.saved("playbooks", name)


@router.post("/{name}")
def save_settings(name: str, editing: Changing, inputs: Inputs) -> Response:
    require_playbook(name)
    try:
        editing.save({("playbooks", name): _settings_in(editing, name, inputs)})
    except Refusal as refusal:
        return _page(editing, name, refusal, inputs)
    return editing.saved("playbooks")


def require_playbook(name: str) -> None:
    if name not in PLAYBOOKS:
        raise not_found("playbook")


def can_be_on(editing: Editing, name: str) -> bool:
    return bool(editing.desk.settings.records) or name in WITHOUT_A_RECORD


def last_settings(editing: Editing, name: str) -> Any:
    """A playbook's settings or, if it is off, those that it had when it was last on."""
    setting = editing.read("playbooks", name)
    if setting.value is not None:
        return setting.value
    with editing.services.database.read() as connection:
        history = changes.find(connection, changes.is_of([editing.key("playbooks", name)]))
    last = next((each.value for each in reversed(history) if each.value is not None), None)
    return last if isinstance(last, dict) else setting.in_the_file or {}


def _settings_in(editing: Editing, name: str, inputs: dict[str, str]) -> dict[str, Any]:
    """The playbook's settings as its form gives them. Refuses what a reply could not use."""
    settings: dict[str, Any] = {}
    for key, field in _MODELS[name].model_fields.items():
        if key in _WORDS:
            settings[key] = _words_in(editing, key, inputs)
        elif days := inputs.get(key, "").strip():
            most = field.metadata[-1].le
            if not (days.isdecimal() and len(days) < 10 and 1 <= int(days) <= most):
                raise mistake(key, f"Give the days as a whole number from 1 to {most:,}.")
            settings[key] = int(days)
    return settings


def _words_in(editing: Editing, key: str, inputs: dict[str, str]) -> dict[str, str] | None:
    given = {each: typed(inputs.get(f"{key}:{each}", "")) for each in editing.languages}
    for language, words in given.items():
        if fault := fault_in(words, editing.desk.replies.placeholders):
            raise mistake(f"{key}:{language}", fault)
    return {language: words for language, words in given.items() if words} or None


def _page(
    editing: Editing,
    opened: str = "",
    refusal: Refusal | None = None,
    inputs: dict[str, str] | None = None,
) -> Response:
    gaps: list[Gap] = []
    try:
        gaps.extend(gaps_of(editing.desk, editing.services.config))
    except SourceUnavailable as error:
        gaps.append(Gap((), str(error), str(error)))
    unknown = dict.fromkeys((status for gap in gaps for status in gap.statuses[:20]), "")
    return editing.page(
        "playbooks.html",
        refusal,
        rows=[_row(editing, name, gaps, inputs if name == opened else None) for name in PLAYBOOKS],
        opened=opened,
        gaps=[each for each in gaps if not each.playbooks],
        stages=unknown | editing.read("stages").value,
        stage_names=get_args(StageName),
    )


def _row(editing: Editing, name: str, gaps: list[Gap], inputs: dict[str, str] | None) -> Row:
    settings, keys = editing.read("playbooks", name).value, _MODELS[name].model_fields
    stored: dict[str, str] = {}
    for key, value in (settings or {}).items():
        if key in _WORDS:
            stored |= {f"{key}:{code}": each for code, each in editing.by_language(value).items()}
        else:
            stored[key] = str(value or "")
    return Row(
        name,
        *ABOUT[name],
        is_on=settings is not None,
        can_be_on=can_be_on(editing, name),
        window=(settings or {}).get("within_days"),
        days={key: _DAYS[key] for key in keys if key in _DAYS},
        words={key: _WORDS[key] for key in keys if key in _WORDS},
        inputs=inputs or stored,
        gaps=[each for each in gaps if name in each.playbooks],
    )
