"""The routes of Sayso's own agent process. An outside agent's token does not open them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import from_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from sayso.assistant import turn_jobs
from sayso.assistant.protocol import ToolAnswer, ToolCall, TurnJob, TurnResult
from sayso.desk.classification import Heartbeat, Job, JobResult
from sayso.desk.decision import Desk
from sayso.desk.help_pages import Edition
from sayso.desk.lessons import Learnt, Lesson, Token, Versions
from sayso.desk.record import SourceUnavailable
from sayso.gate.refusal import not_found
from sayso.inbox import classify, lessons
from sayso.processes.server.api.auth import Worker
from sayso.processes.server.context import ServerContext, TheServer, TheServices
from sayso.store import health

Wait = Annotated[float, Query(ge=0, le=30)]
Seq = Annotated[int, Query(ge=0, lt=2**63)]
Leased = TypeVar("Leased")

_NONE_CAME: dict[int | str, dict[str, Any]] = {204: {"description": "None came"}}

router = APIRouter(prefix="/jobs", tags=["jobs"])


def _desk_for_the_worker(name: str, services: TheServices, _: Worker) -> Desk:
    if name not in services.config.desks:
        raise not_found("desk")
    return services.desks[services.config.desks[name].mailbox]


TheDesk = Annotated[Desk, Depends(_desk_for_the_worker)]


@router.post("/lease", response_model=Job, responses=_NONE_CAME)
async def lease(request: Request, server: TheServer, _: Worker, wait: Wait = 0) -> Job | Response:
    """The next mail to classify, waiting up to `wait` seconds for one."""
    return await _lease(request, server, server.services.dealer.lease, wait)


@router.post("/turns/lease", response_model=TurnJob, responses=_NONE_CAME)
async def lease_turn(
    request: Request, server: TheServer, _: Worker, wait: Wait = 0
) -> TurnJob | Response:
    """The next turn of an assistant, waiting up to `wait` seconds for one."""
    return await _lease(request, server, lambda: turn_jobs.lease(server.services), wait)


@router.post("/turns/{id}/tools")
def call_tool(id: str, call: ToolCall, services: TheServices, _: Worker) -> ToolAnswer:
    """Run one of the model's tool calls, as that turn's agent and person."""
    return ToolAnswer(content=turn_jobs.run_tool(services, id, call))


@router.post("/turns/{id}/result", status_code=204)
def finish_turn(id: str, result: TurnResult, services: TheServices, _: Worker) -> None:
    """Hand in the model's words. The server puts the answer together."""
    turn_jobs.finish(services, id, result)


@router.post("/{id}/result", status_code=204)
def finish(id: str, result: JobResult, services: TheServices, _: Worker) -> None:
    """Hand in a classification. The server checks it, and decides."""
    classify.finish(services, id, result)


@router.post("/heartbeat", status_code=204)
def heartbeat(beat: Heartbeat, services: TheServices, _: Worker) -> None:
    """Say that the worker is alive, and keep its leases."""
    health.report(services.database, "process", "agent", beat.waiting_for)
    classify.renew(services, beat.leases)


@router.post("/lessons")
async def watch_lessons(known: Versions, server: TheServer, _: Worker, wait: Wait = 0) -> Versions:
    """The version of each desk's lessons, waiting up to `wait` seconds for other than these."""

    def versions() -> Versions:
        desks = server.services.config.desks
        with server.services.database.read() as connection:
            return {name: lessons.version(connection, desks[name].mailbox) for name in desks}

    return await server.watch(versions, lambda now: now != known, wait)


@router.get("/desks/{name}/lessons")
def list_lessons(
    desk: TheDesk, services: TheServices, model: Token, after: Seq = 0
) -> list[Lesson]:
    """One page of a desk's lessons, with the text of those that `model` has not read."""
    return lessons.for_learning(services.database, desk, model, after)


@router.get("/desks/{name}/pages")
def read_pages(desk: TheDesk) -> Edition:
    """The passages of a desk's help pages. There are none while the pages cannot be read."""
    try:
        return desk.help_pages.edition()
    except SourceUnavailable:
        return Edition()


@router.post("/desks/{name}/learnt", status_code=204)
def keep_learnt(desk: TheDesk, learnt: Learnt, services: TheServices) -> None:
    """Hand in the readings of lessons, or which of them are used. It adds and relabels none."""
    lessons.keep(services.database, desk, learnt)


async def _lease(
    request: Request, server: ServerContext, take: Callable[[], Leased | None], wait: float
) -> Leased | Response:
    """Wait up to `wait` seconds for `take` to return work. Answer 204 if none comes."""

    def take_unless_gone() -> Leased | Response | None:
        # A job leased to a worker that has disconnected would wait until its lease ends.
        return Response(status_code=204) if from_thread.run(request.is_disconnected) else take()

    return await server.watch(take_unless_gone, bool, wait) or Response(status_code=204)
