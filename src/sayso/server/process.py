"""The server's threads: the web application, the bots, and the routines."""

import threading
from collections.abc import Callable
from functools import partial

import structlog
from fastapi import FastAPI

from sayso import webhooks
from sayso.care.reopening import reopen_if_rolled_back
from sayso.config import Config
from sayso.office import Office
from sayso.review.chat.bot import Bot
from sayso.review.chat.surfaces import open_surfaces
from sayso.roles import Role
from sayso.runtime.listener import listen
from sayso.runtime.loops import Loops
from sayso.runtime.signals import uptime
from sayso.server import routines, telegram_webhook
from sayso.server.app import create_app
from sayso.server.connections import QuietServer, web_settings
from sayso.server.context import Running
from sayso.store import health
from sayso.store.changes import Changes
from sayso.store.leases import open_leases

_STALL_LOOK_SECONDS = 60  # A stall is timed from the first look that finds it.
_FINISH_SECONDS = 5

log = structlog.get_logger()


def run(
    config: Config, stop: threading.Event, extend: Callable[[FastAPI], None] | None = None
) -> None:
    listener = listen(config.server)
    office = Office(config)
    reopen_if_rolled_back(office)
    office.hand_out_tokens()
    changes, loops = Changes(office.database, stop), Loops(stop)
    running = Running(office, changes, office.database.now() - uptime())
    app = create_app(running)
    bots = open_bots(office, app, stop)
    if extend:
        extend(app)
    settings = web_settings(
        app,
        log_config=None,
        access_log=False,  # A sign-in link would stand in it.
        server_header=False,
        timeout_keep_alive=60,
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )
    web = QuietServer(settings)

    def serve() -> None:
        try:
            web.run([listener])
        finally:
            stop.set()

    webhooks.start(office, changes, loops)
    loops.start("web", serve)
    loops.start("stalls", running.troubles, pause=_STALL_LOOK_SECONDS)
    leases = open_leases(office.database, Role.SERVER)
    leads = partial(leases.holds, Role.SERVER)
    loops.start("leases", leads, pause=health.BEAT.total_seconds())
    for name, step, pause in routines.of_the_leader(running):
        loops.start(name, partial(loops.only_while, leads, step), pause=pause)
    for bot in bots:
        bot.start(loops, changes, partial(leases.holds, f"bot {bot.surface.name}"))
    log.info(f"Listening at {config.server.url}. For a sign-in link, run `sayso login`.")
    stop.wait()
    web.should_exit = True
    loops.join(_FINISH_SECONDS + 1)


def open_bots(office: Office, app: FastAPI, stop: threading.Event) -> list[Bot]:
    bots = [Bot(office, surface, stop) for surface in open_surfaces(office.config)]
    if (telegram := office.config.telegram) and telegram.webhook_secret:
        for bot in bots:
            telegram_webhook.mount(app, bot, telegram.webhook_secret)
    return bots
