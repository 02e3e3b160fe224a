"""Starts the agent's threads: classifying, learning, responders, assistant turns, a heartbeat."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from sayso.assistant.protocol import TurnResult
from sayso.config import Config
from sayso.config.schema import ModelSettings
from sayso.desk.classification import Heartbeat, Job, ModelOutput
from sayso.desk.lessons import Versions
from sayso.errors import ConfigError, SaysoError
from sayso.loops import Loops
from sayso.processes.agent.link import LEASE_WAIT_SECONDS, ServerLink, ServerUnavailable
from sayso.processes.agent.models import Models, require_llm_extra

if TYPE_CHECKING:
    from sayso.processes.agent.responder import Responder


_HEARTBEAT_SECONDS = 4
_TURNS_AT_ONCE = 3
_OUTAGE_SECONDS = 15  # How long the server may be away before that is worth a log line.


def run(config: Config, stop: threading.Event) -> None:
    """Run the agent until `stop` is set."""
    worker, loops = Worker(config, ServerLink(config)), Loops(stop)
    if config.desks:
        loops.start("work", partial(_retry_while_unavailable, worker.work, stop))
        loops.start("learn", partial(_retry_while_unavailable, worker.learn, stop), pause=1)
        loops.start("help pages", worker.read_pages, pause=1)
    for name, responder in open_responders(config).items():
        step = partial(_retry_while_unavailable, partial(responder.answer_next, stop), stop)
        loops.start(f"respond {name}", step)
    if config.model:
        for number in range(_TURNS_AT_ONCE):
            turn = partial(take_turn, config.model, ServerLink(config))
            loops.start(f"turns {number}", partial(_retry_while_unavailable, turn, stop))
    loops.start(
        "heartbeat", partial(_retry_while_unavailable, worker.beat, stop), pause=_HEARTBEAT_SECONDS
    )
    stop.wait()  # A job in progress is simply dropped: its lease runs out.


class Worker:
    """Leases mail from the server, classifies it, and submits the result.

    Leasing and submitting overlap with the model's work. Done in turn, they slow the clearing of a
    backlog by about a quarter.
    """

    def __init__(self, config: Config, link: ServerLink) -> None:
        self._config = config
        self._link = link
        self._models: Models | None = None
        self._waiting_for: str | None = None
        self._leases: dict[str, str] = {}
        self._lesson_versions: Versions = {}
        self._background = ThreadPoolExecutor(2, "prefetch")
        self._prefetched: Future[Job | None] | None = None
        self._submitted: Future[None] | None = None

    def work(self) -> None:
        """Wait for one mail and classify it. The models load on the first call."""
        models = self._models or self._load_models()
        if job := self._next_job():
            self._leases = {job.id: job.lease_id}
            try:
                self._submit(job, result := models.answer(job))
                self._waiting_for = models.outage and models.outage[:500]
            finally:
                self._leases = {}
            if result.not_tried:  # The loop backs off, or each waiting mail would try a download.
                raise SaysoError(models.outage)

    def _next_job(self) -> Job | None:
        """Return the next job, and start to prefetch the one after it."""
        prefetched, self._prefetched = self._prefetched, None
        job = (prefetched.result() if prefetched else None) or self._link.lease()
        # A prefetched job would lose its lease behind a slow LLM, or a mail that kills the process.
        desk = self._config.desks.get(job.desk) if job and not job.is_retry else None
        if desk and not desk.uses_model:
            self._prefetched = self._background.submit(self._link.lease, 0)
        return job

    def _submit(self, job: Job, result: ModelOutput) -> None:
        """Submit a result, in the background if it is a classification. A lost one is redone."""
        earlier, self._submitted = self._submitted, None
        if result.classification is None:
            self._link.finish(job, result)
        else:
            self._submitted = self._background.submit(self._link.finish, job, result)
        if earlier:
            earlier.result()

    def beat(self) -> None:
        """Send a heartbeat, which renews the leases and says why mail has to wait, if it does."""
        self._link.beat(Heartbeat(leases=self._leases, waiting_for=self._waiting_for))

    def learn(self) -> None:
        """Wait for the lessons to change, and learn them before the next mail comes."""
        if self._models:
            versions = self._link.lesson_versions(self._lesson_versions)
            for desk, version in versions.items():
                self._models.learn(desk, version)
            self._lesson_versions = versions

    def read_pages(self) -> None:
        """Read on in large help pages, beside the mail."""
        if self._models:
            self._models.read_pages()

    def _load_models(self) -> Models:
        self._waiting_for = self._waiting_for or "Loading the language model."
        try:
            self._models = Models(self._config, self._report, self._link)
        except SaysoError as error:
            self._report(str(error))
            raise
        self._waiting_for = None
        return self._models

    def _report(self, words: str) -> None:
        self._waiting_for = words[:500]


def open_responders(config: Config) -> dict[str, "Responder"]:
    """Return a responder for each agent in the config that has one."""
    wanted = {name: agent.responder for name, agent in config.agents.items() if agent.responder}
    if not (wanted and config.model):
        return {}
    require_llm_extra()
    from sayso.processes.agent.responder import Responder

    return {
        name: Responder(settings, config.model, ServerLink(config, name))
        for name, settings in wanted.items()
    }


def take_turn(settings: ModelSettings, link: ServerLink, wait: float = LEASE_WAIT_SECONDS) -> None:
    """Wait for an assistant's turn and run it. The first turn imports the LLM's packages."""
    if job := link.lease_turn(wait):
        try:
            require_llm_extra()
        except ConfigError as error:
            link.finish_turn(job, TurnResult(lease_id=job.lease_id, failure=str(error)))
            return
        from sayso.processes.agent.turns import run_turn

        link.finish_turn(job, run_turn(job, settings, link))


def _retry_while_unavailable(step: Callable[[], None], stop: threading.Event) -> None:
    """Run the step, quietly retrying for a while if the server cannot be reached."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while not stop.is_set():
        try:
            return step()
        except ServerUnavailable:
            if time.monotonic() > deadline:
                raise
            stop.wait(0.2)
    return None
