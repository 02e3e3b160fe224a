"""Step 3: leases each conversation's text to the agent process, and stores the model's result.

The daily cap on mails that go to an LLM is counted here, so that all agent processes share it.
"""

import secrets
from collections import deque
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

import structlog
from sqlalchemy import Connection

from sayso.config import Config
from sayso.desk.case import checked_result
from sayso.desk.classification import Job, JobResult, ModelResult
from sayso.desk.decision import is_urgent
from sayso.desk.proof import classification_of
from sayso.desk.stages import Stage as OrderStage
from sayso.gate import alerts
from sayso.gate.refusal import conflict
from sayso.inbox import conversations, corrections, lessons, proof
from sayso.inbox.cases import mails_of
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.store import Transaction, checkpoints

LEASE = timedelta(seconds=10)
MAX_TRIES = 8  # With the backoff below, an outage is waited out for about four minutes.

_MODEL_MAILS = "mails given to the model"
_CAP_ALERT_SUBJECT = "the language model"  # No account's name, so every reviewer hears of it.
_UNANSWERED = {"answer": None, "due_at": None, "tries": 0, "lease_id": None}
_PATIENCE_SECONDS = 0.25
_MOST_THREADS = 32

log = structlog.get_logger()


def cap_alert_has_passed(config: Config, alert: alerts.Alert, now: datetime) -> bool:
    """Say whether an alert about the daily cap was raised on an earlier day."""
    return config.working_hours.day_of(alert.raised_at) != config.working_hours.day_of(now)


class Dealer:
    """Leases conversations to workers, and passes over a desk while its shop is slow to answer.

    A job says which numbers in the mail are records, so making one may have to ask the shop.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "jobs")
        self._slow: set[str] = set()  # Mailboxes.
        self._late: deque[Job] = deque()

    def lease(self, patience: float | None = _PATIENCE_SECONDS) -> Job | None:
        """Return the next job, or None. A desk counts as slow after `patience` seconds."""
        services = self._services
        with suppress(IndexError):
            return self._late.popleft()
        while conversation := _take_next(services, services.desks.keys() - self._slow):
            making = self._threads.submit(_job_for, services, conversation)
            if wait([making], patience).not_done:
                self._slow.add(conversation.mailbox)
                making.add_done_callback(partial(self._keep_for_later, conversation.mailbox))
            elif job := making.result():
                return job
        return None

    def _keep_for_later(self, mailbox: str, making: Future[Job | None]) -> None:
        """After a failure its lease runs out, and the mail is tried again."""
        try:
            if job := making.result():
                self._late.append(job)
                renew(self._services, {job.id: job.lease_id})  # The write also wakes the worker.
        except Exception as error:
            log.error(describe(error), mailbox=mailbox)
        finally:
            self._slow.discard(mailbox)


def renew(services: Services, leases: dict[str, str]) -> None:
    """Extend the leases that a worker still holds. `leases` maps job ids to lease ids."""
    for job_id, lease_id in leases.items():
        with services.database.write() as transaction:
            if conversation := _leased(transaction.connection, job_id, lease_id):
                conversations.update(transaction, conversation, due_at=transaction.now + LEASE)


def finish(services: Services, job_id: str, result: JobResult) -> None:
    """Store a worker's result and pass the conversation on to `decide`, or schedule a retry."""
    with services.database.write() as transaction:
        conversation = _leased(transaction.connection, job_id, result.lease_id)
        if conversation is None:
            raise conflict("lease_lost", "This job has gone to another worker, or has changed.")
        if result.not_tried:
            again = {"tries": conversation.tries - 1, "due_at": transaction.now + LEASE}
            conversations.update(transaction, conversation, lease_id=None, **again)
            return
        if result.try_later and conversation.tries < MAX_TRIES:
            backoff = timedelta(seconds=2**conversation.tries)
            conversations.update(
                transaction, conversation, lease_id=None, due_at=transaction.now + backoff
            )
            return
        case = mails_of(transaction.connection, conversation)
        answer = checked_result(case, result)
        if conversation.chosen:
            answer = corrections.as_corrected(transaction.connection, conversation, answer)
        _store_result(transaction, conversation, answer)


def _job_for(services: Services, conversation: Conversation) -> Job | None:
    """Return the job for a leased conversation. None if it needs no classifier after all."""
    if not conversation.lease_id or _is_read_by_its_code(services, conversation):
        return None
    with services.database.read() as connection:
        case = mails_of(connection, conversation)
        version = lessons.version(connection, conversation.mailbox)
    task = services.desks[conversation.mailbox].task(replace(case, chosen=conversation.chosen))
    ours = {"local_only": _is_over_model_cap(services, conversation), "lessons": version}
    return Job(
        id=conversation.id,
        lease_id=conversation.lease_id,
        is_retry=conversation.tries > 1,
        **vars(task) | ours,
    )


def _is_read_by_its_code(services: Services, conversation: Conversation) -> bool:
    """Pass a mail that answers with a code on to `decide`, as asking for that code's change."""
    with services.database.read() as connection:
        answer = proof.codes_for(services, connection, conversation).answer
    chosen = conversation.chosen
    if not answer or (chosen and answer.challenge.kind not in chosen.requests):
        return False
    with services.database.write() as transaction:
        if leased := _leased(transaction.connection, conversation.id, conversation.lease_id or ""):
            result = ModelResult(classification=classification_of(answer.challenge))
            _store_result(transaction, leased, result)
    return True


def _is_over_model_cap(services: Services, conversation: Conversation) -> bool:
    """Say whether this job must do without the LLM. A mail is counted at its first try."""
    config = services.config
    if not config.desks[services.desks[conversation.mailbox].name].uses_model:
        return False
    cap = config.limits.model_mails_per_day
    with services.database.read() as connection:
        count = _model_mails_on(connection, config.working_hours.day_of(services.database.now()))
    if count > cap or conversation.tries > 1:
        return count > cap
    with services.database.write() as transaction:
        today = config.working_hours.day_of(transaction.now)
        count = _model_mails_on(transaction.connection, today) + 1
        checkpoints.put(transaction, _MODEL_MAILS, f"{today} {count}")
        if count == cap + 1:
            _raise_cap_alert(config, transaction)
    return count > cap


def _model_mails_on(connection: Connection, today: date) -> int:
    day, _, count = (checkpoints.get(connection, _MODEL_MAILS) or "").partition(" ")
    return int(count) if day == str(today) else 0


def _raise_cap_alert(config: Config, transaction: Transaction) -> None:
    message = (
        f"The LLM has had its {config.limits.model_mails_per_day:,} mails for today. Until "
        f"midnight ({config.working_hours.time_zone}) the local model classifies, and templates "
        "word the replies. If this is no flood of spam, raise `limits.model_mails_per_day`."
    )
    alerts.clear_for_account(transaction, _CAP_ALERT_SUBJECT, "model_capped")
    alerts.raise_for_account(transaction, "model_capped", _CAP_ALERT_SUBJECT, message)


def _take_next(services: Services, mailboxes: Collection[str]) -> Conversation | None:
    with services.database.read() as connection:
        if not conversations.next_due(
            connection, Stage.CLASSIFY, mailboxes, services.database.now()
        ):
            return None
    with services.database.write_unlocked() as transaction:
        connection, now = transaction.connection, transaction.now
        conversation = conversations.next_due(
            connection, Stage.CLASSIFY, mailboxes, now, skip_locked=True
        )
        if conversation is None:
            return None
        if conversation.tries >= MAX_TRIES:  # It may be what kills the worker.
            conversations.update(transaction, conversation, stage=Stage.DECIDE, **_UNANSWERED)
        else:
            leased = {"lease_id": secrets.token_hex(8), "due_at": now + LEASE}
            conversations.update(transaction, conversation, tries=conversation.tries + 1, **leased)
        return conversations.get(connection, conversation.id)


def _leased(connection: Connection, job_id: str, lease_id: str) -> Conversation | None:
    conversation = conversations.get(connection, job_id)
    if conversation and conversation.stage is Stage.CLASSIFY and conversation.lease_id == lease_id:
        return conversation
    return None


def _store_result(
    transaction: Transaction, conversation: Conversation, result: ModelResult
) -> None:
    # It is decided first if it may be urgent. Only the decision sees whether its order has left.
    may_be_urgent = is_urgent(result.classification, conversation.chosen, OrderStage.UNKNOWN)
    conversations.send_back(
        transaction,
        conversation,
        Stage.DECIDE,
        attention=conversation.attention,
        answer=result.model_dump(mode="json"),
        is_urgent=may_be_urgent and conversations.may_go_first(conversation.mails_ahead),
    )
