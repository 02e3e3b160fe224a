"""Sayso's three parts in one process, stepped by hand, on a clock that the test moves."""

import threading
from datetime import UTC, datetime, timedelta

from fastapi.testclient import TestClient

from sayso.config import load_config
from sayso.core import Core
from sayso.courier import process as courier
from sayso.courier.dispatch import Dispatch
from sayso.courier.mail_carrier import MailCarrier
from sayso.courier.mailbox_watch import MailboxWatch
from sayso.desk.job import JobResult
from sayso.gate import queries
from sayso.gate.claims import Claims
from sayso.inbound import classifying
from sayso.inbound.intake import Intake
from sayso.inbound.settling import settle_next
from sayso.inbound.sorting import sort_next
from sayso.inbound.waiting import start_work
from sayso.office import Office
from sayso.roles import Role
from sayso.routines.source_watch import watch_source
from sayso.server import routines
from sayso.server.app import create_app
from sayso.server.context import Running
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

    def lend(self, running):
        app = self._spare.pop() if self._spare else create_app(running)
        app.state.running = running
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
        self.office.database.close()
        self.core.database.close()

    def api(self, kind, name):
        return Api(self.client, self.office.issue_token(kind, name))

    def new_post(self):
        """Another courier's view of the mailbox."""
        self._carriers.append(MailCarrier(self.core, "support", self.new_intake(), self._sort_all))
        return Dispatch(self.core, self.claims, "support", self._carriers[-1])

    def new_intake(self):
        config = self.core.config
        mailbox = config.mailboxes["support"]
        return Intake(self.core.database, "support", mailbox, config.limits.mail_bytes)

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
        with self.core.database.read() as connection:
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
        routines.keep_up(self.office)
        start_work(self.office)
        for name in self.office.sources:
            watch_source(self.office, name)
        routines.Recheck(self.office)()
        while sort_next(self.office) or settle_next(self.office) or self.classify_next():
            pass

    def run_until_idle(self):
        self.run_desk()
        health.report(self.core.database, "process", "courier")
        courier.keep_up(self.core, self.claims)
        while self.post.send_next() or self.post.follow_up_next():
            pass
        self.run_desk()

    def pass_time(self, **delta):
        self.clock.advance(**delta)
        self.run_until_idle()

    def classify_next(self):
        if job := classifying.lease(self.office):
            answer = dict(self.classifier.answer(job))
            classifying.finish(self.office, job.id, JobResult(lease_id=job.lease_id, **answer))
        return job

    def _sort_all(self, _seq):
        while sort_next(self.office):
            pass
        return True

    def _start(self):
        path = self.site.config_file
        self.office = Office(load_config(path, Role.SERVER), self.clock)
        self.core = Core(load_config(path, Role.COURIER), self.clock)
        key = self.office.keys.verifying_key()
        self.claims = Claims(self.core.database, self.core.ledger, self.core.checks, key)
        self._carriers = []
        self.post = self.new_post()
        self.watch = MailboxWatch(self.core, "support", self.new_intake())
        self._stop = threading.Event()
        changes = Changes(self.office.database, self._stop)
        self.app = _APPS.lend(Running(self.office, changes, self.office.database.now()))
        self.client = TestClient(self.app)
        self.owner, self.bot = self.api("reviewer", "owner"), self.api("agent", "bot")
        self.watch.read()
