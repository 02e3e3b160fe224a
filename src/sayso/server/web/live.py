"""Tells an open page when it is worth loading itself again."""

from functools import partial
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy import func, select

from sayso.server.context import Running, TheServer
from sayso.server.web.session import Viewer
from sayso.store.tables import alerts, audit_head, turns

WAIT_SECONDS = 50  # Less than the minute after which proxies give up.

# Nearly all that a page shows comes with an entry in the audit log. Alerts and turns do not.
_MARKS = select(
    select(audit_head.c.seq).scalar_subquery(),
    select(func.max(alerts.c.seq)).scalar_subquery(),
    select(func.count()).where(alerts.c.cleared_at.is_(None)).scalar_subquery(),
    select(func.max(turns.c.seq)).scalar_subquery(),
    select(func.count()).where(turns.c.state.in_(("waiting", "running"))).scalar_subquery(),
)

router = APIRouter()


@router.get("/live")
async def wait_for_news(
    server: TheServer, reviewer: Viewer, seen: Annotated[str, Query(max_length=64)] = ""
) -> Response:
    """The present mark, as soon as it is not `seen`, or else when the wait is over."""
    with server.open_requests.one_of(reviewer):
        mark = await server.watch(partial(_mark, server), lambda mark: mark != seen, WAIT_SECONDS)
    return PlainTextResponse(mark)


def _mark(server: Running) -> str:
    with server.office.database.read() as connection:
        marks = tuple(connection.execute(_MARKS).one())
    return sha256(repr((marks, server.troubles())).encode()).hexdigest()[:16]
