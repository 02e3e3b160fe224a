"""The routes of Sayso's own agent process. An outside agent's token does not open them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import from_thread
from fastapi import APIRouter, Query, Request, Response

from sayso.assistant.job import ToolAnswer, ToolCall, TurnJob, TurnResult
from sayso.desk.job import Heartbeat, Job, JobResult
from sayso.inbound import classifying
from sayso.server.api.access import Worker
from sayso.server.context import Running, TheOffice, TheServer
from sayso.store import health
from sayso.turns import jobs as turn_jobs
from sayso.turns import tools

router = APIRouter(prefix="/jobs", tags=["jobs"])


Wait = Annotated[float, Query(ge=0, le=30)]
Leased = TypeVar("Leased")

_NONE_CAME: dict[int | str, dict[str, Any]] = {204: {"description": "None came"}}


@router.post("/lease", response_model=Job, responses=_NONE_CAME)
async def lease(request: Request, server: TheServer, _: Worker, wait: Wait = 0) -> Job | Response:
    """The next mail to classify, waiting up to `wait` seconds for one."""
    return await _lease(request, server, lambda: classifying.lease(server.office), wait)


@router.post("/turns/lease", response_model=TurnJob, responses=_NONE_CAME)
async def lease_turn(
    request: Request, server: TheServer, _: Worker, wait: Wait = 0
) -> TurnJob | Response:
    """The next turn of an assistant, waiting up to `wait` seconds for one."""
    return await _lease(request, server, lambda: turn_jobs.lease(server.office), wait)


@router.post("/turns/{id}/tools")
def call_tool(id: str, call: ToolCall, office: TheOffice, _: Worker) -> ToolAnswer:
    """Run one of the model's tool calls, as that turn's agent and person."""
    return ToolAnswer(content=tools.run(office, id, call))


@router.post("/turns/{id}/result", status_code=204)
def finish_turn(id: str, result: TurnResult, office: TheOffice, _: Worker) -> None:
    """Hand in the model's words. The server puts the answer together."""
    turn_jobs.finish(office, id, result)


@router.post("/{id}/result", status_code=204)
def finish(id: str, result: JobResult, office: TheOffice, _: Worker) -> None:
    """Hand in a classification. The server checks it, and decides."""
    classifying.finish(office, id, result)


@router.post("/heartbeat", status_code=204)
def heartbeat(beat: Heartbeat, office: TheOffice, _: Worker) -> None:
    """Say that the worker is alive, and keep its leases."""
    health.report(office.database, "process", "agent", beat.waiting_for)
    classifying.renew(office, beat.leases)


async def _lease(
    request: Request, server: Running, take: Callable[[], Leased | None], wait: float
) -> Leased | Response:
    def take_unless_gone() -> Leased | Response | None:
        # Work that is lent to a worker which has died would sit out its lease.
        return Response(status_code=204) if from_thread.run(request.is_disconnected) else take()

    return await server.watch(take_unless_gone, bool, wait) or Response(status_code=204)
