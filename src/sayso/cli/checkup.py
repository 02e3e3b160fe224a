"""Tries each part of an installation, as the role that will use it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from sayso.agent.models import Models
from sayso.channels.opening import open_reader
from sayso.cli.options import console_config
from sayso.config import Config, load_config
from sayso.core import Core
from sayso.courier.dispatch import open_carrier
from sayso.courier.mail_carrier import open_sender
from sayso.desk.decision import Desk
from sayso.gate import audit
from sayso.records import open_sources
from sayso.review.chat.surfaces import bot_checks
from sayso.roles import PROCESSES, Role
from sayso.runtime.keys import Keys
from sayso.runtime.log import describe
from sayso.store.migrate import open_database


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    part: str
    words: str


def checkup(path: Path) -> Iterator[Finding]:
    config = console_config(path)
    as_role = {role: load_config(path, role) for role in PROCESSES}
    yield Finding("ok", "config", f"{path} is valid.")
    keys = Keys(config.state_dir)
    yield _try("keys", "They can be read.", lambda: (keys.signing_key(), keys.token_key()))
    yield _try(
        "database",
        "It opens, and its audit chain is whole.",
        lambda: audit.verify(open_database(config.database_url)),
    )
    for name, mailbox in as_role[Role.COURIER].mailboxes.items():
        part = f"mailbox {name}"
        yield _try(part, "It can be read.", partial(_read, as_role[Role.COURIER], name))
        ready = partial(_prepare_to_send, as_role[Role.COURIER], name)
        yield _try(part, "It is ready to send. Nothing was sent.", ready)
        yield from (Finding("warn", part, words) for words in mailbox.advice())
    for name in config.accounts:
        ready = partial(_prepare_to_send, as_role[Role.COURIER], name)
        yield _try(f"account {name}", "It is ready to send. Nothing was sent.", ready)
    for name, check in bot_checks(as_role[Role.SERVER]).items():
        yield _try(name, "The bot can sign in.", check)
    sources = open_sources(as_role[Role.SERVER])
    for name, source in sources.items():
        yield _try(f"records {name}", "They can be read.", source.id_shapes)
    for name in config.desks:
        replies = Desk(name, config, sources).replies
        yield _try(f"desk {name}", "Its templates are valid.", replies.check)
    if config.desks:
        yield _try("classifier", "Its model loads.", partial(Models, as_role[Role.AGENT]))


def _read(config: Config, name: str) -> None:
    core = Core(config)
    with closing(core.database), closing(open_reader(core, name)) as reader:
        reader.check()


def _prepare_to_send(config: Config, name: str) -> None:
    core = Core(config)
    with closing(core.database):
        (open_sender if name in config.mailboxes else open_carrier)(core, name).check()


def _try(part: str, success: str, check: Callable[[], object]) -> Finding:
    try:
        check()
    except Exception as error:
        return Finding("FAIL", part, describe(error))
    return Finding("ok", part, success)
