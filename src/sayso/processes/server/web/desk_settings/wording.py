"""The page on which a desk's phrases are reworded, beside the reply that they would make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, cast

from fastapi import APIRouter, Depends, Response

from sayso.config.playbooks import PLAYBOOKS, Language
from sayso.desk.classification import RequestType
from sayso.desk.decision import Desk
from sayso.desk.playbooks.request import Stop
from sayso.desk.preview import (
    Occasion,
    Preview,
    Scene,
    examples_of,
    most_telling,
    occasions_of,
    preview,
)
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.sources import Match
from sayso.gate.refusal import Refusal, not_found
from sayso.processes.server.web.desk_settings.editing import (
    Changing,
    Editing,
    Viewing,
    mistake,
    typed,
)
from sayso.processes.server.web.desk_settings.playbooks import (
    ABOUT,
    can_be_on,
    last_settings,
    require_playbook,
)
from sayso.processes.server.web.desk_settings.wording_form import WordingForm
from sayso.processes.server.web.session import Inputs

_RECORDS_OFFERED = 30
_MAX_ID = 100
_OCCASIONS = {
    Occasion.ASKS: "The first reply",
    Occasion.ASKS_AGAIN: "They ask again",
    Occasion.NO_NUMBER: "They give no number",
    Occasion.NO_ADDRESS: "They give no address",
    Occasion.PHOTOS: "They send photos",
    Occasion.MISSING: "Something is missing",
    Occasion.UNPROVEN: "They need a code",
    Occasion.DONE: "You have dealt with it",
}

router = APIRouter(prefix="/settings/wording")


def _topic(editing: Viewing, playbook: str = "", language: Language | None = None) -> Scene:
    settings = editing.desk.settings
    playbook = playbook or next(each for each in PLAYBOOKS if each in settings.playbooks)
    require_playbook(playbook)
    if not can_be_on(editing, playbook):
        raise not_found("playbook on this desk")
    today = editing.services.today()
    return Scene(cast("RequestType", playbook), language or settings.language, today)


Topic = Annotated[Scene, Depends(_topic)]


@router.get("")
def show_wording(editing: Viewing, topic: Topic, record: str = "", occasion: str = "") -> Response:
    return _page(editing, topic, {"record": record, "occasion": occasion})


@router.post("/preview")
def show_preview(editing: Changing, topic: Topic, inputs: Inputs) -> Response:
    """Only the preview and the faults, for the script that follows the typing."""
    form = WordingForm(editing, topic.playbook, topic.language, inputs)
    desk = _desk_as_typed(editing, topic, form)
    shown, _ = _preview(desk, _scene(desk, topic, inputs), _record_id(inputs))
    return editing.page("wording_preview.html", form=form, preview=shown, scene=topic)


@router.post("")
def save_wording(editing: Changing, topic: Topic, inputs: Inputs) -> Response:
    if "preview" in inputs:
        return _page(editing, topic, inputs)
    form, reset = WordingForm(editing, topic.playbook, topic.language, inputs), inputs.get("reset")
    if reset in form.fields:
        inputs = inputs | {reset: form.fields[reset].default}
        form = WordingForm(editing, topic.playbook, topic.language, inputs)
    try:
        if form.faults and not reset:
            name = next(iter(form.faults))
            raise mistake(name, f"Nothing was saved. Mend “{form.fields[name].label}” first.")
        editing = editing.save(form.values(only=reset))
    except Refusal as refusal:
        return _page(editing, topic, inputs, refusal)
    if not WordingForm(editing, topic.playbook, topic.language, inputs).is_saved:
        return _page(editing, topic, inputs)  # With what was typed beside the field that was reset.
    shown = {"record": _record_id(inputs), "occasion": inputs.get("occasion", "")}
    return editing.saved("wording", playbook=topic.playbook, language=topic.language, **shown)


def _page(
    editing: Editing,
    topic: Scene,
    inputs: dict[str, str],
    refusal: Refusal | None = None,
) -> Response:
    examples, record_id = examples_of(editing.desk), _record_id(inputs)
    offered = examples[:_RECORDS_OFFERED]
    form = WordingForm(editing, topic.playbook, topic.language, inputs)
    desk = _desk_as_typed(editing, topic, form)
    scene = _scene(desk, topic, inputs)
    if offered and not record_id:
        record_id = most_telling(desk, scene, offered).record.id
    shown, matches = _preview(desk, scene, record_id)
    statuses = dict.fromkeys(each.record.status for each in (*matches, *examples))
    return editing.page(
        "wording.html",
        refusal,
        scene=scene,
        form=WordingForm(editing, topic.playbook, topic.language, inputs, statuses),
        preview=shown,
        playbooks={name: ABOUT[name][0] for name in PLAYBOOKS if can_be_on(editing, name)},
        occasions={each: _OCCASIONS[each] for each in occasions_of(desk, topic.playbook)},
        records={each.record.id: each.record for each in (*offered, *matches)},
        record_id=matches[0].record.id if matches else record_id,
    )


def _desk_as_typed(editing: Editing, topic: Scene, form: WordingForm) -> Desk:
    """The desk with the typed words, and with the playbook on even if it is off."""
    values = form.values()
    values["playbooks", topic.playbook] = last_settings(editing, topic.playbook)
    desk = editing.trying(values)
    desk.help_pages = editing.desk.help_pages  # Or large pages are searched again at each letter.
    return desk


def _record_id(inputs: dict[str, str]) -> str:
    return (typed(inputs.get("number", "")) or typed(inputs.get("record", "")))[:_MAX_ID]


def _scene(desk: Desk, topic: Scene, inputs: dict[str, str]) -> Scene:
    occasions = occasions_of(desk, topic.playbook)
    asked = next((each for each in occasions if each == inputs.get("occasion")), Occasion.ASKS)
    return replace(topic, occasion=asked)


def _preview(desk: Desk, scene: Scene, record_id: str) -> tuple[Preview, Sequence[Match]]:
    """The preview, and the records with this id. A shop is not asked afresh at each letter."""
    try:
        matches = desk.sources.lookup(record_id, fresh=False) if record_id else []
    except SourceUnavailable as error:
        return Preview(stop=Stop(Reason.LOOKUP_FAILED, str(error))), ()
    if len(matches) > 1:
        return Preview(stop=Stop(Reason.MULTIPLE_MATCHING_RECORDS)), matches
    if record_id and not matches:
        return Preview(stop=Stop(Reason.NO_MATCHING_RECORD)), ()
    return preview(desk, scene, next(iter(matches), None)), matches
