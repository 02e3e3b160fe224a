"""The agent's threads: the desk's jobs, responders, assistant turns, and a heartbeat."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from sayso.assistant.protocol import TurnResult
from sayso.config import Config
from sayso.config.schema import ModelSettings
from sayso.desk.classification import Heartbeat, Job, TaskResult
from sayso.errors import ConfigError, SaysoError
from sayso.loops import Loops
from sayso.processes.agent.link import LEASE_WAIT_SECONDS, ServerLink, ServerUnavailable
from sayso.processes.agent.models import Models, require_llm_extra

if TYPE_CHECKING:
    from sayso.processes.agent.responder import Responder


_BEAT_SECONDS = 4
_TURNS_AT_ONCE = 3
_PATIENCE_SECONDS = 15  # How long the server may be away before that is worth a log line.


class Worker:
    def __init__(self, config: Config, link: ServerLink) -> None:
        self._config = config
        self._link = link
        self._models: Models | None = None
        self._waiting_for: str | None = None
        self._leases: dict[str, str] = {}
        self._porter = ThreadPoolExecutor(2, "porter")
        self._ahead: Future[Job | None] | None = None
        self._on_its_way: Future[None] | None = None

    def work(self) -> None:
        models = self._models or self._load_models()
        if job := self._next_job():
            self._leases = {job.id: job.lease_id}
            try:
                self._hand_in(job, result := models.answer(job))
                self._waiting_for = models.outage and models.outage[:500]
            finally:
                self._leases = {}
            if result.not_tried:  # The loop backs off, or each waiting mail would try a download.
                raise SaysoError(models.outage)

    def _next_job(self) -> Job | None:
        ahead, self._ahead = self._ahead, None
        job = (ahead.result() if ahead else None) or self._link.lease()
        # Behind an LLM, or a mail that may kill this process, the next would lose its lease.
        desk = self._config.desks.get(job.desk) if job and not job.is_retry else None
        if desk and not desk.uses_model:
            self._ahead = self._porter.submit(self._link.lease, 0)
        return job

    def _hand_in(self, job: Job, result: TaskResult) -> None:
        """A classification travels while the next mail is read. If it is lost, its lease ends."""
        earlier, self._on_its_way = self._on_its_way, None
        if result.classification is None:
            self._link.finish(job, result)
        else:
            self._on_its_way = self._porter.submit(self._link.finish, job, result)
        if earlier:
            earlier.result()

    def beat(self) -> None:
        self._link.beat(Heartbeat(leases=self._leases, waiting_for=self._waiting_for))

    def _load_models(self) -> Models:
        self._waiting_for = self._waiting_for or "Loading the language model."
        try:
            self._models = Models(self._config, report=self._report)
        except SaysoError as error:
            self._report(str(error))
            raise
        self._waiting_for = None
        return self._models

    def _report(self, words: str) -> None:
        self._waiting_for = words[:500]


def run(config: Config, stop: threading.Event) -> None:
    worker, loops = Worker(config, ServerLink(config)), Loops(stop)
    if config.desks:
        loops.start("work", partial(_patiently, worker.work, stop))
    for name, responder in open_responders(config).items():
        step = partial(_patiently, partial(responder.answer_next, stop), stop)
        loops.start(f"respond {name}", step)
    if config.model:
        for number in range(_TURNS_AT_ONCE):
            turn = partial(take_turn, config.model, ServerLink(config))
            loops.start(f"turns {number}", partial(_patiently, turn, stop))
    loops.start("heartbeat", partial(_patiently, worker.beat, stop), pause=_BEAT_SECONDS)
    stop.wait()  # A job in hand needs no goodbye: its lease runs out.


def _patiently(step: Callable[[], None], stop: threading.Event) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not stop.is_set():
        try:
            return step()
        except ServerUnavailable:
            if time.monotonic() > deadline:
                raise
            stop.wait(0.2)
    return None


def open_responders(config: Config) -> dict[str, "Responder"]:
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
    """Wait for an assistant's turn, and run it. The LLM's packages load with the first."""
    if job := link.lease_turn(wait):
        try:
            require_llm_extra()
        except ConfigError as error:
            link.finish_turn(job, TurnResult(lease_id=job.lease_id, failure=str(error)))
            return
        from sayso.processes.agent.turns import run_turn

        link.finish_turn(job, run_turn(job, settings, link))
