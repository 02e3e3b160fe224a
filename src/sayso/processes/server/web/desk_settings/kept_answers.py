"""The editor in which the answer to one customer's question is kept for the next who asks."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from sayso.config.playbooks import MAX_OWN_WORDS, Language
from sayso.config.wording import MAX_KEPT_ANSWERS, MAX_QUESTION
from sayso.desk.personal import Customer, pieces_of
from sayso.gate.refusal import Refusal, conflict
from sayso.inbox.conversations import Conversation
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.desk_settings.editing import Editing, mistake, typed
from sayso.processes.server.web.session import Submitter, Viewer
from sayso.processes.server.web.settings.index import Seen
from sayso.review import kept_answers
from sayso.review.kept_answers import Proposal, trace_of
from sayso.text import one_line

router = APIRouter(prefix="/settings/answers")


class _Keeping:
    """One request about the answer to one mail, which may have been erased since it was kept."""

    def __init__(
        self, request: Request, services: TheServices, reviewer: Viewer, mail: str
    ) -> None:
        desks = services.config.desks
        desk = next((name for name in desks if mail in desks[name].kept_answers), None)
        self.id = mail
        self.conversation: Conversation | None = None
        if desk:
            self.conversation = kept_answers.source_of(services, mail)
        else:
            self.conversation = services.stops.get(mail, reviewer)
            desk = services.config.desk_of(self.conversation.mailbox) or ""
        self.editing = Editing(request, services, reviewer, desk, services.settings.current.version)
        self.kept = self.editing.desk.settings.kept_answers.get(mail)

    def customer(self, proposal: Proposal) -> Customer:
        services, desk = self.editing.services, self.editing.desk
        return kept_answers.customer_of(services, desk, self.conversation, proposal)

    def start(self) -> Proposal:
        """What the editor opens with."""
        if self.kept:
            return Proposal(self.kept.question, self.kept.answer, self.kept.language)
        return kept_answers.proposal_for(self.editing.services, self.editing.desk, self._mail())

    def trace(self) -> str:
        return self.kept.asked_by if self.kept else trace_of(self.id, self._mail().customer)

    def _mail(self) -> Conversation:
        if not self.conversation or self.conversation.is_erased:
            raise conflict("erased", "This mail has been erased.", "Write a help page instead.")
        return self.conversation


Keeping = Annotated[_Keeping, Depends()]


def _submitted(keeping: Keeping, _: Submitter, seen: Seen) -> _Keeping:
    keeping.editing = replace(keeping.editing, seen=seen)
    return keeping


Submitted = Annotated[_Keeping, Depends(_submitted)]


@router.get("/new")
@router.get("/edit")
def show_answer(keeping: Keeping) -> Response:
    proposal = keeping.start()
    return _form(keeping, proposal, keeping.customer(proposal), [])


@router.post("/new")
@router.post("/edit")
def keep_answer(
    keeping: Submitted,
    language: Annotated[Language, Form()],
    question: Annotated[str, Form()] = "",
    answer: Annotated[str, Form()] = "",
    keep: Annotated[list[str], Form()] = [],  # noqa: B006 - FastAPI copies it.
) -> Response:
    proposal = Proposal(one_line(typed(question)), typed(answer), language)
    editing, customer = keeping.editing, keeping.customer(proposal)
    kept = vars(proposal) | {"asked_by": keeping.trace()}
    try:
        _check(keeping, proposal, customer, keep)
        editing.save({("kept_answers", keeping.id): kept})
    except Refusal as refusal:
        return _form(keeping, proposal, customer, keep, refusal)
    return editing.saved("help")


@router.post("/remove")
def remove_answer(keeping: Submitted) -> Response:
    keeping.editing.save({("kept_answers", keeping.id): None})
    return keeping.editing.saved("help")


def _check(keeping: _Keeping, proposal: Proposal, customer: Customer, keep: list[str]) -> None:
    if not 0 < len(proposal.question) <= MAX_QUESTION:
        raise mistake("question", f"Write the question in up to {MAX_QUESTION} characters.")
    if not 0 < len(proposal.answer) <= MAX_OWN_WORDS:
        raise mistake("answer", f"Write the answer in up to {MAX_OWN_WORDS:,} characters.")
    if not keeping.kept and len(keeping.editing.desk.settings.kept_answers) >= MAX_KEPT_ANSWERS:
        raise mistake("answer", f"A desk keeps up to {MAX_KEPT_ANSWERS:,} answers. Remove one.")
    if left := [words for words in _flagged(proposal, customer) if words not in keep]:
        named = ", ".join(f"“{each}”" for each in left[:5])
        raise mistake("keep", f"Not kept yet. Take out {named}, or tick what may stay.")


def _flagged(proposal: Proposal, customer: Customer) -> dict[str, str]:
    """The flagged words, each once, with what they are."""
    flags = (*customer.flags_in(proposal.question), *customer.flags_in(proposal.answer))
    return {one_line(each.words): each.kind for each in flags}


def _form(
    keeping: _Keeping,
    proposal: Proposal,
    customer: Customer,
    keep: list[str],
    refusal: Refusal | None = None,
) -> Response:
    texts = {"question": proposal.question, "answer": proposal.answer}
    return keeping.editing.page(
        "answer.html",
        refusal,
        keeping=keeping,
        proposal=proposal,
        pieces={key: pieces_of(text, customer.flags_in(text)) for key, text in texts.items()},
        flagged=_flagged(proposal, customer),
        keep=keep,
    )
