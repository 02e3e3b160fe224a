"""The pages that list a desk's saved replies, and add, change or remove one."""

from typing import Any

from fastapi import APIRouter, Response

from sayso.config.wording import MAX_LABEL, MAX_SAVED_REPLIES
from sayso.desk.rewording import fault_in
from sayso.gate.refusal import Refusal, not_found
from sayso.inbox.settings import Value
from sayso.processes.server.web.desk_settings.editing import (
    Changing,
    Editing,
    Viewing,
    mistake,
    typed,
)
from sayso.processes.server.web.session import FormText, Inputs
from sayso.text import one_line

router = APIRouter(prefix="/settings/replies")


@router.get("")
def show_replies(editing: Viewing) -> Response:
    replies = {label: editing.by_language(each) for label, each in _replies(editing).items()}
    return editing.page("replies.html", replies=replies, most=MAX_SAVED_REPLIES)


@router.get("/edit")
def show_reply(editing: Viewing, name: str = "") -> Response:
    """The form for the reply with this name, or for a new one."""
    if name and name not in _replies(editing):
        raise not_found("saved reply")
    return _form(editing, name, name, editing.by_language(_replies(editing).get(name)))


@router.post("/edit")
def save_reply(editing: Changing, inputs: Inputs, name: str = "") -> Response:
    label = one_line(typed(inputs.get("label", "")))
    given = {each: typed(inputs.get(f"text:{each}", "")) for each in editing.languages}
    texts = {language: words for language, words in given.items() if words}
    try:
        _check(editing, label, texts)
        editing.save({("saved_replies",): _with_reply(editing, name, label, texts)})
    except Refusal as refusal:
        return _form(editing, name, label, texts, refusal)
    return editing.saved("replies")


@router.post("/remove")
def remove_reply(editing: Changing, name: FormText) -> Response:
    others = {label: each for label, each in _replies(editing).items() if label != name}
    editing.save({("saved_replies",): others})
    return editing.saved("replies")


def _replies(editing: Editing) -> dict[str, Any]:
    replies: dict[str, Any] = editing.read("saved_replies").value
    return replies


def _check(editing: Editing, label: str, texts: dict[str, str]) -> None:
    if not 0 < len(label) <= MAX_LABEL:
        raise mistake("label", f"Give it a name of up to {MAX_LABEL} characters.")
    if not texts:
        raise mistake(f"text:{editing.languages[0]}", "Write the reply in at least one language.")
    for language, words in texts.items():
        if fault := fault_in(words, editing.desk.replies.placeholders):
            raise mistake(f"text:{language}", fault)


def _with_reply(editing: Editing, name: str, label: str, texts: dict[str, str]) -> Value:
    """All the replies, with this one in the place of the one called `name`, or at the end."""
    replies = _replies(editing)
    if label != name and replies.get(label, texts) != texts:  # The same again is a double tap.
        raise mistake("label", f"Another saved reply is called “{label}”. Choose another name.")
    renamed = {label if key == name else key: each for key, each in replies.items()}
    if len(renamed := renamed | {label: texts}) > MAX_SAVED_REPLIES:
        raise mistake("label", f"A desk has up to {MAX_SAVED_REPLIES} saved replies. Remove one.")
    return renamed


def _form(
    editing: Editing, name: str, label: str, texts: dict[str, str], refusal: Refusal | None = None
) -> Response:
    inputs = {f"text:{language}": words for language, words in texts.items()}
    return editing.page(
        "reply.html", refusal, stored=name, label=label, inputs=inputs, most=MAX_LABEL
    )
