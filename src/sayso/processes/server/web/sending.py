"""The routes behind Send, Approve, Reject and Undo. Each gives one result, however often tapped."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Query, Request, Response, UploadFile

from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.status import Status
from sayso.inbox import approving, composing, footing, sending, snippets, uploads
from sayso.inbox.composing import Words, Writing
from sayso.inbox.sending import Outdated
from sayso.inbox.snippets import MAX_SEARCH, Snippet
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.conversation import conversation_page
from sayso.processes.server.web.first_moment import is_too_soon
from sayso.processes.server.web.render import see
from sayso.processes.server.web.session import FormText, Inputs, Submitter, Viewer, starting_with
from sayso.review.composer import Composer, composer_for, with_snippet
from sayso.text import unix_newlines

MAX_USED = 100

router = APIRouter()


@dataclass(frozen=True)
class _Posted:
    """A composer's form, as the browser sent it."""

    request: Request
    id: str
    services: TheServices
    reviewer: Submitter
    inputs: Inputs
    keep: Annotated[list[str], Form(default_factory=list)]  # Places among the seal's files.
    used: Annotated[list[str], Form(default_factory=list, max_length=MAX_USED)]
    files: Annotated[list[UploadFile | str], File(default_factory=list)]
    seal: FormText = ""
    earlier: FormText = ""  # The seal of the page on which restored words were typed.
    to: FormText = ""
    cc: FormText = ""
    subject: FormText = ""
    message_text: FormText = ""

    def read(self) -> tuple[Writing, Refusal | None]:
        """Store the new files, and return all that can be kept, with what is wrong if anything."""
        services = self.services
        target = sending.target_for(services, self.id, self.reviewer)
        seen, earlier = (
            footing.unseal(services.tokens, each) for each in (self.seal, self.earlier)
        )
        refusal = None
        if not (seen and sending.is_about(services, seen, target)):
            anew = composing.begin(services, target, composing.record_of(services, target))
            seen, refusal = anew.footing, footing.out_of_date()
        files = [each for place, each in enumerate(seen.files) if str(place) in self.keep]
        # An input in which no file was chosen is sent all the same, without a name.
        for file in (each for each in self.files if not isinstance(each, str) and each.filename):
            try:
                name, kind = file.filename or "", file.content_type or ""
                content = file.file.read(uploads.MAX_BYTES + 1)
                new = uploads.attach(services.database, self.reviewer, files, name, kind, content)
                if new not in files:
                    files.append(new)
            except Refusal as problem:
                refusal = refusal or problem
        text, used = unix_newlines(self.message_text), tuple(dict.fromkeys(self.used))
        bcc = self.inputs.get("bcc")
        words = Words(self.to, self.cc, bcc, self.subject, text, tuple(files), used)
        if earlier and sending.is_about(services, earlier, target):
            changes = composing.catch_up(services, target, Writing(words, earlier)).changes
            return Writing(words, seen, changes), refusal
        return Writing(words, seen), refusal

    def composer(self, writing: Writing, search: str = "") -> Composer:
        target = sending.target_for(self.services, self.id, self.reviewer)
        return composer_for(self.services, target.newest_id, target, writing, search)

    def page(self, composer: Composer, refusal: Refusal | None) -> Response:
        """Show the words again, beside the card or the stop as it is now."""
        newest = sending.target_for(self.services, self.id, self.reviewer).newest_id
        where = self.request, self.services, self.reviewer, newest
        return conversation_page(*where, refusal=refusal, composer=composer)


@router.post("/cards/{id}/send")
@router.post("/mail/{id}/send")
def send(form: Annotated[_Posted, Depends()], shown: FormText = "") -> Response:
    services, (writing, refusal) = form.services, form.read()
    try:
        if refusal:
            raise refusal
        if is_too_soon(services, shown):
            if sending.is_untouched(services, writing):  # Reloading that page posts nothing again.
                return see(form.request.url.path.removesuffix("/send"), done="too-soon")
            raise _too_soon()
        result = sending.send(services, form.id, form.reviewer, writing)
    except Refusal as refusal:
        return form.page(form.composer(writing), refusal)
    if isinstance(result, Outdated):
        return see(f"/mail/{result.conversation_id}/result", done="outdated")
    if isinstance(result, Writing):
        problem = "Something has changed since you began. Nothing was sent."
        fix = "Check your words, then send them."
        return form.page(form.composer(result), conflict("changed", problem, fix))
    return _onward(result)


@router.post("/cards/{id}/send/insert")
@router.post("/mail/{id}/send/insert")
def insert(
    form: Annotated[_Posted, Depends()], insert: FormText = "", search: FormText = ""
) -> Response:
    """Put a saved reply or a passage into the text, or search the passages. Nothing is sent."""
    services, (writing, refusal) = form.services, form.read()
    target = sending.target_for(services, form.id, form.reviewer)
    # A saved reply is filled in from the record as it is now.
    composer = form.composer(composing.catch_up(services, target, writing), search[:MAX_SEARCH])
    desk, saved = target.desk_in(services), {each.key: each for each in composer.saved_replies}
    try:
        if snippet := saved.get(insert) or (desk and snippets.passage_with(desk, insert)):
            composer = with_snippet(composer, snippet)
        elif insert:
            problem = "That has changed, or does not fit this recipient, so it was not put in."
            raise conflict("no_such_snippet", problem, "Choose again.")
    except Refusal as not_put_in:
        refusal = refusal or not_put_in
    return form.page(composer, refusal)


@router.get("/cards/{id}/send")
@router.get("/mail/{id}/send")
@router.get("/cards/{id}/send/insert")
@router.get("/mail/{id}/send/insert")
def reopen(id: str, services: TheServices, reviewer: Viewer) -> Response:
    """Lead back to the conversation, when a browser restores a tab that showed a refusal."""
    newest = sending.target_for(services, id, reviewer).newest_id
    return see(f"/cards/{newest}" if newest.startswith("apr_") else f"/mail/{newest}")


@router.get("/cards/{id}/send/passages")
@router.get("/mail/{id}/send/passages")
def find_passages(
    id: str,
    services: TheServices,
    reviewer: Viewer,
    q: Annotated[str, Query(max_length=MAX_SEARCH)] = "",
) -> tuple[Snippet, ...]:
    desk = sending.target_for(services, id, reviewer).desk_in(services)
    return snippets.passages_about(desk, q) if desk else ()


@router.post("/cards/{id}/approve")
def approve(
    id: str,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    inputs: Inputs,
    message_hash: FormText,
    shown: FormText = "",
) -> Response:
    """Approve a draft that has no composer, such as an action, with any edit of its fields."""
    typed = starting_with("field.", inputs)
    if "message_text" in inputs:
        typed["message_text"] = inputs["message_text"]
    try:
        if is_too_soon(services, shown):
            if approving.typed_in(services, services.decisions.get(id, reviewer), typed):
                raise _too_soon()
            return see(f"/cards/{id}", done="too-soon")
        return _onward(approving.approve(services, id, reviewer, message_hash, typed))
    except Refusal as refusal:
        return conversation_page(request, services, reviewer, id, refusal=refusal, typed=typed)


@router.post("/cards/{id}/reject")
def reject(
    id: str,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    note: FormText = "",
    shown: FormText = "",
) -> Response:
    """Reject a card, and go to its mail, which still needs an answer, or else to the next item."""
    try:
        if shown and is_too_soon(services, shown):
            return see(f"/cards/{id}", done="too-soon")
        card = services.decisions.reject(id, reviewer, note)
    except Refusal as refusal:
        return conversation_page(request, services, reviewer, id, refusal=refusal, note=note)
    return see(f"/mail/{card.inbound_id}") if card.inbound_id else see("/next", done="rejected")


@router.post("/cards/{id}/undo")
def undo(id: str, request: Request, services: TheServices, reviewer: Submitter) -> Response:
    try:
        copy = services.decisions.undo(id, reviewer)
    except Refusal as refusal:
        return conversation_page(request, services, reviewer, id, refusal=refusal)
    return see(f"/cards/{copy.id}", done="undone" if copy.status is Status.PENDING else None)


def _onward(card: Approval) -> Response:
    if card.status is Status.PENDING:
        return see(f"/cards/{card.id}", done="look-again")
    return see(f"/next?after={card.id}")


def _too_soon() -> Refusal:
    problem = "That tap came just as the page opened, so nothing was sent."
    return conflict("too_soon", problem, "Tap again if you mean it.")
