"""The job that closes a task once its record shows the step, and has confirmations made."""

from contextlib import suppress
from datetime import datetime, timedelta

from sayso.desk.record import SourceUnavailable
from sayso.gate.actor import SERVER
from sayso.inbox import confirmations, conversations, tasks
from sayso.inbox.services import Services
from sayso.inbox.tasks import State, Task
from sayso.store.tables import inbound

_LOOKUPS_A_ROUND = 50
# A remote source is asked after a tenth of the task's age, within these bounds.
_SHORTEST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=5)


class TaskWatch:
    """Looks at a batch of the open tasks' records at each call, the longest unseen first."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._next_look: dict[str, datetime] = {}  # By task.

    def __call__(self) -> None:
        self._look_at_records()
        self._confirm()

    def _look_at_records(self) -> None:
        now = self._services.database.now()
        open_tasks = self._find_open()
        self._next_look = {t.id: self._next_look.get(t.id, t.opened_at) for t in open_tasks}
        due = [each for each in open_tasks if self._next_look[each.id] <= now]
        for task in sorted(due, key=lambda each: self._next_look[each.id])[:_LOOKUPS_A_ROUND]:
            pause = min(max((now - task.opened_at) / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            self._next_look[task.id] = now + pause
            with suppress(SourceUnavailable):  # `watch_source` reports it.
                self._look_at(task)
                sources = self._services.desks[task.mailbox].sources.by_name.values()
                if all(each.extent() for each in sources):  # Read whole, so asking costs nothing.
                    self._next_look[task.id] = now

    def _find_open(self) -> list[Task]:
        with self._services.database.read() as connection:
            served = inbound.c.mailbox.in_(self._services.desks)
            return tasks.find(connection, tasks.IS_OPEN, served)

    def _look_at(self, task: Task) -> None:
        services = self._services
        records = services.desks[task.mailbox].sources.records_with(task.request_id)
        if len(records) != 1:
            return
        (record,) = records
        is_done = tasks.is_shown_done(services, task, record)
        departure = tasks.departure_in(services, task, record)
        if not (is_done or departure):
            return
        with services.database.write() as transaction:
            if tasks.get(transaction.connection, task.id) != task:
                return
            if is_done:
                tasks.end(transaction, task, State.DONE)
            elif departure:
                tasks.note_departure(transaction, task, departure)
                confirmations.follow_departure(services.state_machine, transaction, task, record)

    def _confirm(self) -> None:
        services, served = self._services, inbound.c.mailbox.in_(self._services.desks)
        with services.database.read() as connection:
            owing = conversations.find(connection, tasks.HAS_DONE_TASK, served)
            due = [each.id for each in owing if confirmations.is_due(connection, each)]
        for conversation_id in due:
            with services.database.write() as transaction:
                confirmations.begin_if_due(
                    services.state_machine, transaction, conversation_id, SERVER
                )
