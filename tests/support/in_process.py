"""Sayso's three parts in one process, stepped by hand, on a clock that the test moves."""

import threading
from datetime import UTC, datetime, timedelta

from fastapi.testclient import TestClient

from sayso.config import load_config
from sayso.desk.classification import JobResult
from sayso.gate import queries
from sayso.gate.claims import Claims
from sayso.inbox import classify
from sayso.inbox.decide import decide_next
from sayso.inbox.ingest import Ingester
from sayso.inbox.parse import parse_next
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.inbox.waiting import start_work
from sayso.processes.courier import process as courier
from sayso.processes.courier.dispatch import Dispatcher, MailCarrier
from sayso.processes.courier.watch import MailboxWatch
from sayso.processes.server import jobs
from sayso.processes.server.app import create_app
from sayso.processes.server.context import ServerContext
from sayso.processes.server.jobs.records import watch_source
from sayso.roles import Role
from sayso.store import health
from sayso.store.changes import Changes
from sayso.store.tables import approvals
from tests.support import mails
from tests.support.api import Api


class Clock:
    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._ahead

    def advance(self, **delta):
        self._ahead += timedelta(**delta)


class ScriptedClassifier:
    """Takes every mail for a status question, until it is told otherwise."""

    def __init__(self):
        self.questions = []
        self.says()

    def says(self, category="status_request", **fields):
        self._fields = {"category": category, "language": "en"} | fields

    def answer(self, task):
        self.questions.append(task.question)
        sentence = (task.question.text or task.question.subject)[:100]
        return {"classification": {"sentence": sentence} | self._fields}


class _Apps:
    """FastAPI prepares an app's routes at its first requests, which costs more than many a test."""

    def __init__(self):
        self._spare = []
        self._routes = len(create_app(None).routes)

    def lend(self, server):
        app = self._spare.pop() if self._spare else create_app(server)
        app.state.server = server
        return app

    def take_back(self, app):
        if len(app.routes) == self._routes:  # A bot's webhook adds one.
            self._spare.append(app)


_APPS = _Apps()


class InProcess:
    def __init__(self, site):
        self.site = site
        self.mailbox = site.mailbox
        self.clock = Clock()
        self.classifier = ScriptedClassifier()
        self.mailbox.connect(site)
        self._start()

    def restart(self, **config):
        self.close()
        self.site.configure(**config)
        self._start()

    def close(self):
        if not self._stop.is_set():
            _APPS.take_back(self.app)
        self._stop.set()
        self.watch.close()
        for carrier in self._carriers:
            carrier.close()
        self.services.database.close()
        self.courier_services.database.close()

    def api(self, kind, name):
        return Api(self.client, self.services.issue_token(kind, name))

    def new_post(self):
        """Another courier's view of the mailbox."""
        self._carriers.append(
            MailCarrier(self.courier_services, "support", self.new_intake(), self._sort_all)
        )
        return Dispatcher(self.courier_services, self.claims, "support", self._carriers[-1])

    def new_intake(self):
        config = self.courier_services.config
        mailbox = config.mailboxes["support"]
        return Ingester(
            self.courier_services.database, "support", mailbox, config.limits.mail_bytes
        )

    def receive(self, *arguments, **fields):
        """Deliver a mail, let the desk judge it, and return it."""
        message = mails.mail(*arguments, **{"to": self.mailbox.address} | fields)
        self.mailbox.deliver(message)
        self.run_desk()
        return message

    def card(self):
        (card,) = self.owner.cards()
        return card

    def approved(self, account):
        with self.courier_services.database.read() as connection:
            return queries.find(
                connection, approvals.c.account == account, approvals.c.status == "approved"
            )

    def last_mail(self):
        return self.owner.mails()[-1]

    def sent_reply(self, **fields):
        """Ada asks, the owner approves, and this is what she gets."""
        self.receive(**fields)
        self.owner.approve(self.card())
        self.run_until_idle()
        return self.sent()[-1]

    def sent(self, to=mails.ADA):
        return self.mailbox.received_by(to)

    def run_desk(self):
        """All but the sending."""
        self.watch.read()
        jobs.run_maintenance(self.services)
        start_work(self.services)
        for name in self.services.sources:
            watch_source(self.services, name)
        jobs.Recheck(self.services)()
        while parse_next(self.services) or decide_next(self.services) or self.classify_next():
            pass

    def run_until_idle(self):
        self.run_desk()
        health.report(self.courier_services.database, "process", "courier")
        courier.run_maintenance(self.courier_services, self.claims)
        while self.post.send_next() or self.post.follow_up_next():
            pass
        self.run_desk()

    def pass_time(self, **delta):
        self.clock.advance(**delta)
        self.run_until_idle()

    def classify_next(self):
        if job := classify.lease(self.services):
            answer = dict(self.classifier.answer(job))
            classify.finish(self.services, job.id, JobResult(lease_id=job.lease_id, **answer))
        return job

    def _sort_all(self, _seq):
        while parse_next(self.services):
            pass
        return True

    def _start(self):
        path = self.site.config_file
        self.services = ServerServices(load_config(path, Role.SERVER), self.clock)
        self.courier_services = Services(load_config(path, Role.COURIER), self.clock)
        key = self.services.keys.verifying_key()
        self.claims = Claims(
            self.courier_services.database,
            self.courier_services.state_machine,
            self.courier_services.checks,
            key,
        )
        self._carriers = []
        self.post = self.new_post()
        self.watch = MailboxWatch(self.courier_services, "support", self.new_intake())
        self._stop = threading.Event()
        changes = Changes(self.services.database, self._stop)
        self.app = _APPS.lend(ServerContext(self.services, changes, self.services.database.now()))
        self.client = TestClient(self.app)
        self.owner, self.bot = self.api("reviewer", "owner"), self.api("agent", "bot")
        self.watch.read()
