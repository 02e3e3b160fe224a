"""The routes of Sayso's own agent process. An outside agent's token does not open them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import from_thread
from fastapi import APIRouter, Query, Request, Response

from sayso.assistant import turn_jobs
from sayso.assistant.protocol import ToolAnswer, ToolCall, TurnJob, TurnResult
from sayso.desk.classification import Heartbeat, Job, JobResult
from sayso.inbox import classify
from sayso.processes.server.api.auth import Worker
from sayso.processes.server.context import ServerContext, TheServer, TheServices
from sayso.store import health

Wait = Annotated[float, Query(ge=0, le=30)]
Leased = TypeVar("Leased")

_NONE_CAME: dict[int | str, dict[str, Any]] = {204: {"description": "None came"}}

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.post("/lease", response_model=Job, responses=_NONE_CAME)
async def lease(request: Request, server: TheServer, _: Worker, wait: Wait = 0) -> Job | Response:
    """The next mail to classify, waiting up to `wait` seconds for one."""
    return await _lease(request, server, lambda: classify.lease(server.services), wait)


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


async def _lease(
    request: Request, server: ServerContext, take: Callable[[], Leased | None], wait: float
) -> Leased | Response:
    """Wait up to `wait` seconds for `take` to return work. Answer 204 if none comes."""

    def take_unless_gone() -> Leased | Response | None:
        # A job leased to a worker that has disconnected would wait until its lease ends.
        return Response(status_code=204) if from_thread.run(request.is_disconnected) else take()

    return await server.watch(take_unless_gone, bool, wait) or Response(status_code=204)
