"""Starts and stops the server: the web application, the review bots and the background jobs."""

import threading
from collections.abc import Callable
from functools import partial

import structlog
import uvicorn
from fastapi import FastAPI

from sayso.config import Config
from sayso.inbox.after_restore import recover_if_rolled_back
from sayso.inbox.server_services import ServerServices
from sayso.loops import Loops
from sayso.processes.listener import listen
from sayso.processes.server.api.telegram import add_webhook_route
from sayso.processes.server.app import create_app
from sayso.processes.server.context import ServerContext
from sayso.processes.server.http_server import uvicorn_config
from sayso.processes.server.jobs import background_jobs
from sayso.processes.signals import uptime
from sayso.review.chat.bot import Bot, open_adapters
from sayso.roles import Role
from sayso.store.changes import Changes
from sayso.store.leases import open_leases

_FINISH_SECONDS = 5

log = structlog.get_logger()


def run(
    config: Config, stop: threading.Event, extend: Callable[[FastAPI], None] | None = None
) -> None:
    """Run the server until `stop` is set. `extend` may add routes, as the demo does."""
    listener = listen(config.server)
    services = ServerServices(config)
    recover_if_rolled_back(services)
    services.hand_out_tokens()
    changes, loops = Changes(services.database, stop), Loops(stop)
    server = ServerContext(services, changes, services.database.now() - uptime())
    app = create_app(server)
    bots = open_bots(services, app, stop)
    if extend:
        extend(app)
    settings = uvicorn_config(
        app,
        log_config=None,
        access_log=False,  # A sign-in link would appear in it.
        server_header=False,
        timeout_keep_alive=60,
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )
    web = uvicorn.Server(settings)

    def serve() -> None:
        try:
            web.run([listener])
        finally:
            stop.set()

    leases = open_leases(services.database, Role.SERVER)
    jobs = background_jobs(server, leases)
    loops.start("web", serve)
    for job in jobs:
        job.start(loops)
    for bot in bots:
        bot.start(loops, changes, partial(leases.holds, f"bot {bot.adapter.name}"))
    log.info(f"Listening at {config.server.url}. For a sign-in link, run `sayso login`.")
    stop.wait()
    web.should_exit = True
    loops.join(_FINISH_SECONDS + 1)


def open_bots(services: ServerServices, app: FastAPI, stop: threading.Event) -> list[Bot]:
    """Return the configured review bots, and add Telegram's webhook route if it has a secret."""
    bots = [Bot(services, adapter, stop) for adapter in open_adapters(services.config)]
    if (telegram := services.config.telegram) and telegram.webhook_secret:
        for bot in bots:
            add_webhook_route(app, bot, telegram.webhook_secret)
    return bots
