"""The web application: the API and the pages on one port."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from sayso.processes.server import errors
from sayso.processes.server.api import (
    agents,
    approvals,
    assistant,
    inbound,
    lessons,
    monitoring,
    openapi,
    orders,
    tasks,
    team,
    teamwork,
    tools,
    worker,
)
from sayso.processes.server.context import ServerContext
from sayso.processes.server.middleware import GuardMiddleware
from sayso.processes.server.web import (
    ask,
    attachments,
    cards,
    credentials,
    desk_settings,
    devices,
    installing,
    learning,
    mail,
    me,
    overview,
    queue,
    refunds,
    reports,
    search,
    sending,
    settings,
    sign_in,
    stops,
    team_tools,
)

_PAGES = (
    sign_in,
    devices,
    installing,
    queue,
    search,
    cards,
    sending,
    mail,
    attachments,
    stops,
    team_tools,
    refunds,
    me,
    learning,
    ask,
    credentials,
    settings,
    desk_settings,
    overview,
    reports,
)


def create_app(server: ServerContext) -> FastAPI:
    """Return the application with all its routes."""
    app = FastAPI(
        title="Sayso",
        version=version("sayso"),
        docs_url=None,  # Both of the stock documentation pages load their scripts from a CDN.
        redoc_url=None,
        responses=openapi.REFUSALS,
    )
    app.state.server = server
    app.state.extra_links = []
    app.add_middleware(GuardMiddleware)
    errors.install(app)
    for routes in (monitoring, agents, approvals, assistant, inbound, tasks, lessons, worker, team):
        app.include_router(routes.router)
    app.include_router(approvals.files_router)
    app.include_router(orders.router)
    app.include_router(teamwork.router)
    app.include_router(tools.router)
    for pages in _PAGES:
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("sayso.processes.server.web", "static")]))
    return app
