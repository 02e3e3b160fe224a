"""Sayso as users run it: real processes, driven from outside."""

import itertools
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from sayso.config import load_config
from sayso.inbox.server_services import ServerServices
from sayso.roles import Role
from tests.support import mails
from tests.support.api import Api
from tests.support.site import WAITING
from tests.support.waiting import eventually

SAYSO = (sys.executable, "-m", "sayso")
ROLES = ("server", "agent", "courier")


def run_command(*arguments, program=SAYSO, **options):
    command = [*program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def children_of(process):
    """The supervisor's children by role. Linux only."""
    found = {}
    for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        with suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            found |= {role: int(pid) for role in ROLES if role in words}
    return found


class Installation:
    def __init__(self, site, program=SAYSO):
        self.site = site
        self.mailbox = site.mailbox
        self.program = program
        self.url = f"http://127.0.0.1:{site.port}"
        self.log_file = site.folder / "sayso.log"
        self.client = httpx2.Client(base_url=self.url, timeout=60, trust_env=False)
        self.processes = {}
        self._numbers = itertools.count(2100)
        self.owner, self.bot = self.api("reviewer", "owner"), self.api("agent", "bot")

    def api(self, kind, name):
        services = ServerServices(load_config(self.site.config_file, Role.CONSOLE))
        token = services.issue_token(kind, name)
        services.database.close()
        return Api(self.client, token)

    def command(self, *arguments, **options):
        config = ("--config", self.site.config_file)
        return run_command(*arguments, *config, program=self.program, **options)

    def start(self, *names, environment=None):
        """Starts processes: a role, "courier 2" for a second one, or "all" for the supervisor."""
        for name in names:
            role = [] if name == "all" else [name.split()[0]]
            with self.log_file.open("a") as log:
                self.processes[name] = subprocess.Popen(
                    [*self.program, "run", *role, "--config", self.site.config_file],
                    env=os.environ | (environment or {}),
                    cwd=self.site.folder,
                    stdout=log,
                    stderr=log,
                )
        return self

    def stop(self, *names, how=signal.SIGTERM):
        stopping = [self.processes.pop(name) for name in names or list(self.processes)]
        for process in stopping:
            process.send_signal(how)
        return [process.wait(60) for process in stopping]

    @contextmanager
    def without(self, role):
        self.stop(role)
        try:
            yield
        finally:
            self.start(role)

    def health(self):
        try:
            return self.client.get("/healthz").status_code
        except httpx2.TransportError:
            return None

    def healthy(self):
        eventually(lambda: self.health() == 200, f"/healthz; see {self.log_file}", 120)
        return self

    def log(self):
        return self.log_file.read_text()

    def new_customer(self, status=WAITING, number=None):
        """Adds a customer with a record of their own, so that tests can share an installation."""
        unique = next(self._numbers)
        customer = Customer(self, f"customer{unique}@customer.example", number or str(unique))
        self.site.add_record(customer.number, customer.address, status)
        return customer

    def reaches(self, card, status):
        eventually(lambda: self.owner.status(card) == status, f"{status}; see {self.log_file}")
        return self.owner.now(card)

    def close(self):
        self.stop()
        self.client.close()


class Customer:
    def __init__(self, sayso, address, number):
        self.sayso = sayso
        self.address = address
        self.number = number

    def mail(self, text=None, **fields):
        text = text or mails.QUESTION.replace("1042", self.number)
        return mails.mail(text, sender=self.address, to=self.sayso.mailbox.address, **fields)

    def writes(self, text=None, **fields):
        message = self.mail(text, **fields)
        self.sayso.mailbox.deliver(message)
        return message

    def card(self):
        (card,) = eventually(lambda: self.sayso.owner.cards(to=self.address), "a card")
        return card

    def outcome(self):
        def judged():
            return [mail for mail in self.sayso.owner.mails(self.address) if mail["outcome"]]

        return eventually(judged, "an outcome")[-1]

    def inbox(self):
        return self.sayso.mailbox.received_by(self.address)
