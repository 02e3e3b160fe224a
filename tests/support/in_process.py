"""Sayso's three processes in one: their real jobs, stepped by hand on a clock that tests move."""

import threading
from datetime import UTC, datetime, timedelta

from fastapi.testclient import TestClient

from sayso.config import load_config
from sayso.desk.classification import JobResult
from sayso.gate import queries
from sayso.inbox import classify
from sayso.inbox.ingest import Ingester
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.processes.courier.dispatch import Dispatcher, MailCarrier
from sayso.processes.courier.process import Courier, DueWork
from sayso.processes.server.app import create_app
from sayso.processes.server.context import ServerContext
from sayso.processes.server.jobs import background_jobs
from sayso.roles import Role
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

    def says(self, *requests, words=None, picks=(), **fields):
        """`words` stand for the last request. The others quote the mail's start."""
        self._requests, self._words, self._picks = requests or ("status",), words, picks
        self._fields = {"is_sure": True, "language": "en"} | fields

    def picks(self, desk, heading):
        """It takes the passage under this heading for the sure answer to a question."""
        passages = desk.help_pages.passages().values()
        nearest = [each.key for each in passages if each.heading == heading]
        self._picks = [{"nearest": nearest, "is_sure": True}]

    def answer(self, task):
        self.questions.append(task.question)
        start = (task.question.text or task.question.subject)[:100]
        found = [{"type": each, "words": start} for each in self._requests]
        found[-1]["words"] = self._words or start
        return {"classification": {"found": found} | self._fields, "picks": self._picks}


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


class _AllLeases:
    """Grants every lease without a lock, so a test may start real processes beside this one."""

    def holds(self, job, *, one_of=None):
        return True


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
        if self._holds_app:  # Not after a restart that failed, or two tests would get this app.
            _APPS.take_back(self.app)
        self._holds_app = False
        self._stop.set()
        for each in (*self._watches, *self._carriers):
            each.close()
        self.services.database.close()
        self.courier_services.database.close()

    def api(self, kind, name):
        return Api(self.client, self.services.issue_token(kind, name))

    def new_post(self, *, server_is_down=False):
        """Return another courier's dispatcher for the mailbox."""
        wait_until_parsed = (lambda _: False) if server_is_down else self._wait_until_parsed
        carrier = MailCarrier(
            self.courier_services, "support", self.new_intake(), wait_until_parsed
        )
        self._carriers.append(carrier)
        return Dispatcher(self.courier_services, self.claims, "support", carrier)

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
        """Run all that leads from a mail to its card. Nothing is sent."""
        self.run_courier_job("read support")
        sources = [f"records {name}" for name in self.services.sources]
        for name in ("upkeep", "working hours", *sources, "recheck"):
            self.run_server_job(name)
        step = self.run_server_job
        # An answer with a code is passed on without a job for the classifier.
        while step("sort") or step("settle") or self.classify_next() or step("settle"):
            pass

    def run_server_job(self, name):
        """Take one step of a job, or of each mailbox's. It is an error if there is none."""
        names = (*(f"{name} {each}" for each in self.services.config.mailboxes), name)
        results = [self.server_jobs[each].step() for each in names if each in self.server_jobs]
        assert results or name in ("sort", "settle"), name  # A site may have no mailbox or desk.
        return next(filter(None, results), False)

    def run_courier_job(self, name):
        return self.courier_jobs[name].step()

    def run_until_idle(self):
        self.run_desk()
        self.run_courier_job("heartbeat")
        self.run_courier_job("upkeep")
        while self.run_courier_job("send support") or self.run_courier_job("follow up support"):
            pass
        self.run_desk()

    def pass_time(self, **delta):
        self.clock.advance(**delta)
        self.run_until_idle()

    def classify_next(self):
        if job := self.services.dealer.lease(patience=None):
            answer = dict(self.classifier.answer(job))
            classify.finish(self.services, job.id, JobResult(lease_id=job.lease_id, **answer))
        return job

    def parse_all(self):
        while self.run_server_job("sort"):
            pass

    def _wait_until_parsed(self, _seq):
        self.parse_all()
        return True

    def _start(self):
        self._stop = threading.Event()
        path = self.site.config_file
        self.services = ServerServices(load_config(path, Role.SERVER), self.clock)
        self.courier_services = Services(load_config(path, Role.COURIER), self.clock)
        changes = Changes(self.services.database, self._stop)
        self._start_server(changes)
        self._start_courier(changes)
        self.owner, self.bot = self.api("reviewer", "owner"), self.api("agent", "bot")
        self.run_courier_job("read support")

    def _start_server(self, changes):
        server = ServerContext(self.services, changes, self.services.database.now())
        self.server_jobs = {job.name: job for job in background_jobs(server, _AllLeases())}
        self.app, self._holds_app = _APPS.lend(server), True
        self.client = TestClient(self.app)

    def _start_courier(self, changes):
        key = self.services.keys.verifying_key()
        courier = Courier(self.courier_services, key, _AllLeases(), self._wait_until_parsed)
        due = DueWork(courier.claims, courier.dispatchers, self._stop)
        jobs = courier.background_jobs(changes, due, self._stop)
        self.courier_jobs = {job.name: job for job in jobs}
        self.claims = courier.claims
        self.post, self.watch = courier.dispatchers["support"], courier.watches["support"]
        self._watches = list(courier.watches.values())
        self._carriers = list(courier.carriers.values())
