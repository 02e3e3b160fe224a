"""Watches mailboxes and chats for messages and MCP servers for tools, and reports their health."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Protocol, runtime_checkable

import structlog

from sayso.channels.channel import Carrier
from sayso.channels.mailbox import MailboxDown, MailboxFull, QuotaReader
from sayso.channels.oauth_settings import OAuthSettings
from sayso.channels.opening import open_reader, open_throttled_token_store
from sayso.gate import alerts
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.loops import STANDBY_SECONDS
from sayso.net.oauth.app import GrantLapsed
from sayso.processes.background import Step
from sayso.processes.courier.discards import Discards
from sayso.processes.courier.first_read import Bookmarks, FirstRead
from sayso.store import health

STALLED_AFTER = timedelta(minutes=5)

_REPORT_SECONDS = 30
_ASK_QUOTA_EVERY = timedelta(seconds=30)
_RETRY_FETCH_SECONDS = 1

log = structlog.get_logger()


class MailboxWatch:
    """Reads one mailbox. Of several couriers, only the one for which `is_ours` holds does so."""

    def __init__(
        self,
        services: Services,
        name: str,
        ingester: Ingester,
        is_ours: Callable[[], bool] = lambda: True,
    ) -> None:
        self._is_ours = is_ours
        self._services = services
        self._name = name
        self._mailbox = services.config.mailboxes[name]
        self._ingester = ingester
        self._reader = open_reader(services, name)
        self._discards = Discards(services, name, self._reader)
        self._bookmarks = Bookmarks(services.config, name)
        self._first_read = FirstRead(services, name, ingester, self._bookmarks)
        self._token_store = open_throttled_token_store(services, name)
        self._token_store.forget_failures()  # The config may hold a new password.
        self._quota_asked_at: datetime | None = None
        self._quota_problem: str | None = None
        self._failing_since: datetime | None = None
        self._has_alerted = False
        self._reported_at: float | None = None
        if is_ours():
            health.report(services.database, "mailbox", name, "It has not been read yet.", ok=False)

    def read(self) -> bool:
        """Store any new mail. Return False while a message still has to be fetched again."""
        try:
            if self._name in self._services.desks:
                complete = self._ingest()
            else:  # With no desk, nobody asked for this mail to be copied.
                self._check_access()
                complete = True
        except Exception as error:
            self._reported_at = None
            self._reader.close()
            health.report(self._services.database, "mailbox", self._name, describe(error), ok=False)
            self._note_failure(error)
            raise
        self._check_quota_if_due()
        self._report_progress()
        self._renew_send_grant()
        self._discards.check_if_due()
        return complete

    def run_and_wait(self, stop: threading.Event, read: Step) -> None:
        """Call `read` and wait for new mail, or stand by while another courier has the mailbox."""
        if not self._is_ours():
            self._reader.close()
            self._reported_at = None
            stop.wait(STANDBY_SECONDS)
            return
        pause = self._mailbox.poll_seconds if read() else _RETRY_FETCH_SECONDS
        if self._name in self._services.desks:
            self._reader.wait(pause, stop)
        else:
            stop.wait(_REPORT_SECONDS)

    def close(self) -> None:
        self._reader.close()

    def _ingest(self) -> bool:
        began_at = self._services.database.now()
        self._first_read.ensure(self._reader, self._report_progress)
        if complete := self._ingester.read(self._reader, self._report_progress):
            self._bookmarks.save(self._ingester.newest_mail, began_at)
        return complete

    def _check_quota_if_due(self) -> None:
        now, asked_at = self._services.database.now(), self._quota_asked_at
        is_due = asked_at is None or abs(now - asked_at) >= _ASK_QUOTA_EVERY
        if not (is_due and isinstance(self._reader, QuotaReader)):
            return
        problem = None
        try:
            self._reader.check_room()
        except MailboxFull as error:
            problem = str(error)
        except MailboxDown:  # The next read reports it.
            return
        if asked_at is None or bool(problem) != bool(self._quota_problem):
            with self._services.database.write() as transaction:
                if problem:
                    alerts.raise_for_account(transaction, "mailbox_full", self._name, problem)
                else:
                    alerts.clear_for_account(transaction, self._name, "mailbox_full")
            self._reported_at = None
        self._quota_asked_at, self._quota_problem = now, problem

    def _check_access(self) -> None:
        if self._reported_at is None and not self._was_ever_read():
            # Listing the inbox once creates a missing Maildir, as a desk's first read does.
            next(iter(self._reader.pages("inbox", None)), None)
        self._reader.check()

    def _was_ever_read(self) -> bool:
        with self._services.database.read() as connection:
            last = health.reports(connection).get(("mailbox", self._name))
        return bool(last and last.ok_at)

    def _report_progress(self) -> None:
        if self._reported_at is None:
            self._note_recovery()
        if self._reported_at is None or time.monotonic() - self._reported_at > _REPORT_SECONDS:
            health.report(self._services.database, "mailbox", self._name, self._quota_problem)
            self._reported_at = time.monotonic()

    def _note_failure(self, error: Exception) -> None:
        if isinstance(error, GrantLapsed):  # That has an alert of its own.
            self._failing_since = None
            return
        now = self._services.database.now()
        self._failing_since = self._failing_since or now
        if not self._has_alerted and now - self._failing_since >= STALLED_AFTER:
            minutes = STALLED_AFTER.seconds // 60
            message = f"No mail has been read for {minutes} minutes. {describe(error)}"
            with self._services.database.write() as transaction:
                alerts.raise_for_account(transaction, "intake_stalled", self._name, message)
            self._has_alerted = True

    def _note_recovery(self) -> None:
        self._failing_since, self._has_alerted = None, False
        with self._services.database.write() as transaction:
            alerts.clear_for_account(transaction, self._name, "intake_stalled")

    def _renew_send_grant(self) -> None:
        """Refresh the token for sending, so it never expires unused and a lapse shows early."""
        if isinstance(self._mailbox, OAuthSettings) and self._mailbox.oauth:
            with suppress(MailboxDown):
                self._token_store.token(self._mailbox.app("send"))


class ChatWatch:
    """Keeps a chat account listening, and reports when it cannot."""

    def __init__(self, services: Services, name: str, carrier: Carrier) -> None:
        self._database = services.database
        self._name = name
        self._carrier = carrier
        self._is_healthy = False

    def listen(self) -> None:
        """Store the next messages, checking the account first at the start and after a failure."""
        try:
            if not self._is_healthy:
                self._carrier.check()
                health.report(self._database, "account", self._name)
                self._is_healthy = True
            self._carrier.listen()
        except Exception as error:
            self._is_healthy = False
            health.report(self._database, "account", self._name, describe(error), ok=False)
            raise


@runtime_checkable
class Publisher(Protocol):
    """A carrier that tells the server which tools its account has."""

    def publish(self) -> str | None:
        """Publish the tools. Return what is wrong with any, or raise if none can be read."""

    def wait_for_change(self) -> None:
        """Wait until the tools may have changed."""


class ToolWatch:
    """Keeps an account's tools published, and reports what is wrong with them."""

    def __init__(self, services: Services, name: str, carrier: Publisher) -> None:
        self._database = services.database
        self._name = name
        self._carrier = carrier
        self._is_reached = False
        self._problem: str | None = None

    def publish(self) -> None:
        try:
            problem = self._carrier.publish()
        except Exception as error:
            self._is_reached = False
            health.report(self._database, "account", self._name, describe(error), ok=False)
            raise
        if not self._is_reached or problem != self._problem:
            health.report(self._database, "account", self._name, problem)
            self._is_reached, self._problem = True, problem
            if problem:
                log.warning(problem, account=self._name)

    def run_and_wait(self, publish: Step) -> None:
        publish()
        self._carrier.wait_for_change()
