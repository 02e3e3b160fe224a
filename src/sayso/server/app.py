"""The web application: the API and the pages on one port."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from sayso.server import refusals
from sayso.server.api import (
    accounts,
    approvals,
    assistant,
    conversations,
    files,
    inbound,
    jobs,
    mcp,
    operations,
    status,
    team,
)
from sayso.server.api.shapes import RefusalBody
from sayso.server.context import Running
from sayso.server.edge import Edge
from sayso.server.web import (
    action_log,
    ask,
    cards,
    connections,
    credentials,
    lists,
    live,
    mail,
    me,
    overview,
    queue,
    signin,
    stops,
)


def create_app(running: Running) -> FastAPI:
    # The stock documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="Sayso",
        version=version("sayso"),
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": RefusalBody, "description": "A refusal"}},
    )
    app.state.running = running
    app.state.extra_links = []
    app.add_middleware(Edge)
    refusals.install(app)
    for routes in (
        status,
        accounts,
        approvals,
        assistant,
        conversations,
        files,
        inbound,
        jobs,
        operations,
        team,
        mcp,
    ):
        app.include_router(routes.router)
    for pages in (
        signin,
        live,
        queue,
        lists,
        cards,
        mail,
        stops,
        me,
        ask,
        credentials,
        overview,
        connections,
        action_log,
    ):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("sayso.server.web", "static")]))
    return app
