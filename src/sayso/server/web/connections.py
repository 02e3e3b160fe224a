"""The connections page: what works, what does not, and what to do about it."""

from fastapi import APIRouter, Request, Response

from sayso.server.context import TheServer
from sayso.server.diagnosis import connections_of
from sayso.server.web.render import render
from sayso.server.web.session import Viewer

router = APIRouter()


@router.get("/connections")
def show_connections(request: Request, server: TheServer, reviewer: Viewer) -> Response:
    troubles = server.troubles()
    groups = connections_of(server.office, reviewer, troubles)
    return render(
        request,
        "connections.html",
        groups=groups,
        ailing=[part for parts in groups.values() for part in parts if part.problems],
        pause=next((each for each in troubles if each.name == "pause"), None),
    )
