"""Turns every error into one shape: a refusal object for programs, a page for people."""

from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from sayso.gate.refusal import Refusal
from sayso.gate.validation import refusal_of
from sayso.log import describe, storage_fault
from sayso.processes.server.api.openapi import methods_at
from sayso.processes.server.context import server_of
from sayso.processes.server.web.render import refusal_page

log = structlog.get_logger()


def install(app: FastAPI) -> None:
    """Make `respond` the handler of every error in the app."""
    for kind in (Refusal, RequestValidationError, HTTPException, OperationalError, Exception):
        app.add_exception_handler(kind, respond)


async def respond(request: Request, error: Exception) -> Response:
    """Return the response for an error."""
    refusal = _as_refusal(error)
    if refusal.status == 401:
        server = await server_of(request)
        address = request.client.host[:50] if request.client else ""
        refusal = server.failed_sign_ins.count(refusal, address, server.services.database.now())
    wants_page = "text/html" in request.headers.get("accept", "")
    if wants_page and "authorization" not in request.headers:
        return refusal_page(request, refusal)
    headers = {
        401: {"WWW-Authenticate": "Bearer"},
        429: {"Retry-After": "60"},
    }.get(refusal.status, getattr(error, "headers", None))
    if refusal.status == 405 and (methods := methods_at(request)):
        headers = {"Allow": ", ".join(methods)}  # Starlette names only the first route's.
    return JSONResponse(refusal.body, refusal.status, headers)


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal_of(first["type"], first["loc"][1:], first["msg"])
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        code = "malformed_request" if status == 400 else status.name.lower()
        return Refusal(status, code, f"{error.detail}.")
    check = "Look at the record's state before you repeat the request."
    if isinstance(error, OperationalError):
        log.error(describe(error))
        problem = storage_fault(error) or "The database cannot be reached."
        return Refusal(503, "unavailable", problem, required_action=check)
    return Refusal(500, "internal_error", "Sayso failed on this request.", required_action=check)
