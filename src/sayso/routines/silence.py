"""Raises an alert when the courier or the agent has gone quiet, since neither can say so."""

from datetime import timedelta

from sayso.core import Core
from sayso.gate import alerts
from sayso.store import health

MINUTES = 5
_PATIENCE = timedelta(minutes=MINUTES)
_EFFECTS = {"courier": "No mail is read or sent", "agent": "New mail gets no draft"}


class Silence:
    def __init__(self, core: Core) -> None:
        self._database = core.database
        self._watched = ("courier", "agent") if core.config.desks else ("courier",)
        self._awake_since = self._checked_at = core.database.now()
        self._is_silent: dict[str, bool] = {}

    def check(self) -> None:
        now = self._database.now()
        if now - self._checked_at > _PATIENCE:  # The machine slept, and the others with it.
            self._awake_since = now
        self._awake_since -= max(self._checked_at - now, timedelta())  # The clock was put back.
        self._checked_at = now
        with self._database.read() as connection:
            reports = health.reports(connection)
        for name in self._watched:
            report = reports.get(("process", name))
            if report and report.was_ok_within(_PATIENCE, now):
                self._note(name, is_silent=False)
            elif now - self._awake_since >= _PATIENCE:
                self._note(name, is_silent=True)

    def _note(self, name: str, *, is_silent: bool) -> None:
        if self._is_silent.get(name) == is_silent:
            return
        # Not a mailbox's name: the courier raises and clears those alerts by itself.
        account = f"the {name} process"
        with self._database.write() as transaction:
            if is_silent:
                message = (
                    f"The {name} process has been silent for {MINUTES} minutes. "
                    f"{_EFFECTS[name]} until it is back. Start it with `sayso run {name}`."
                )
                alerts.raise_for_account(transaction, "intake_stalled", account, message)
            else:
                alerts.clear_for_account(transaction, account, "intake_stalled")
        self._is_silent[name] = is_silent
