"""The job that closes a task once its record shows the step, and has confirmations made."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sayso.desk.record import SourceUnavailable
from sayso.gate.actor import SERVER
from sayso.inbox import actions, confirmations, conversations, tasks
from sayso.inbox.services import Services
from sayso.inbox.tasks import BY_A_REJECTION, State, Task
from sayso.store.tables import inbound

_LOOKUPS_A_ROUND = 50
# A remote source is asked after a tenth of the task's age, within these bounds.
_SHORTEST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=5)
_NEVER = datetime.fromtimestamp(0, UTC)


class TaskWatch:
    """Looks at a batch of a desk's open tasks' records at each call, the longest unseen first."""

    def __init__(self, services: Services, mailbox: str) -> None:
        self._services = services
        self._mailbox = mailbox
        self._seen_at: dict[Task, datetime] = {}  # News of its action makes a task another key.

    def __call__(self) -> None:
        self._look_at_records()
        self._confirm()
        actions.answer_overdue(self._services, self._mailbox)

    def _look_at_records(self) -> None:
        now = self._services.database.now()
        open_tasks = self._find_open()
        self._seen_at = {each: self._seen_at.get(each, _NEVER) for each in open_tasks}
        due = [each for each in open_tasks if self._is_due(each, now)]
        for task in sorted(due, key=self._seen_at.__getitem__)[:_LOOKUPS_A_ROUND]:
            self._seen_at[task] = now
            with suppress(SourceUnavailable):  # `watch_source` reports it.
                self._look_at(task)
                sources = self._services.desks[task.mailbox].sources.by_name.values()
                if all(each.extent() for each in sources):  # Read whole, so asking costs nothing.
                    self._seen_at[task] = now - _LONGEST_PAUSE

    def _is_due(self, task: Task, now: datetime) -> bool:
        seen_at = self._seen_at[task]
        age = seen_at - (task.action_changed_at or task.opened_at)
        pause = min(max(age / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        return not seen_at <= now < seen_at + pause  # The clock may have been put back.

    def _find_open(self) -> list[Task]:
        with self._services.database.read() as connection:
            return tasks.find(connection, tasks.IS_OPEN, inbound.c.mailbox == self._mailbox)

    def _look_at(self, task: Task) -> None:
        services = self._services
        sources = services.desks[task.mailbox].sources
        records = sources.records_with(task.request_id, fresh=task.action is not None)
        if len(records) != 1:
            return
        (record,) = records
        is_done = tasks.is_shown_done(services, task, record)
        departure = tasks.departure_in(services, task, record)
        if not (is_done or departure or task.is_called_off):
            return
        with services.database.write() as transaction:
            if tasks.get(transaction.connection, task.id) != task:
                return
            if task.is_called_off:
                tasks.end(transaction, task, State.DROPPED, by=BY_A_REJECTION)
            elif is_done:
                tasks.end(transaction, task, State.DONE)
                actions.settle_if_unknown(services, transaction, task)
            elif departure:
                tasks.note_departure(transaction, task, departure)
                confirmations.follow_departure(services.state_machine, transaction, task, record)

    def _confirm(self) -> None:
        services, served = self._services, inbound.c.mailbox == self._mailbox
        with services.database.read() as connection:
            owing = conversations.find(connection, tasks.HAS_DONE_TASK, served)
            due = [each.id for each in owing if confirmations.is_due(connection, each)]
        for conversation_id in due:
            with services.database.write() as transaction:
                confirmations.begin_if_due(
                    services.state_machine, transaction, conversation_id, SERVER
                )
