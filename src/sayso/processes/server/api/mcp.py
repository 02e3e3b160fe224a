"""`/mcp` in the web application."""

from fastapi import APIRouter, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.processes.server.api.auth import Caller

router = APIRouter(include_in_schema=False)


class _AnsweredBy(Response):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


@router.api_route("/mcp", methods=["POST", "GET", "DELETE"])
def mcp(_: Caller) -> Response:
    # The SDK takes a second to import. Here that happens once, in a thread, for a known caller.
    from sayso.processes.mcp import serve_request

    return _AnsweredBy(serve_request)
