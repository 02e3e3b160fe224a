"""The playbooks: one for each type of request that a desk can answer."""

from collections.abc import Iterable

from sayso.config.playbooks import WITHOUT_A_RECORD
from sayso.config.schema import DeskSettings
from sayso.desk.classification import RequestType
from sayso.desk.playbooks.request import Reply, Request, Stop, Task
from sayso.desk.reasons import Reason
from sayso.desk.record import Record
from sayso.desk.replies import MissingFact, Replies, adds_nothing


def needs_a_record(types: Iterable[RequestType]) -> bool:
    return not WITHOUT_A_RECORD.issuperset(types)


def is_shown_done(task: Task, record: Record) -> bool:
    """Whether the record shows the step that the task is about."""
    return False


class Playbooks:
    """The playbooks that one desk has switched on."""

    def __init__(self, settings: DeskSettings, replies: Replies) -> None:
        self.enabled: frozenset[RequestType] = frozenset(settings.playbooks)
        self._replies = replies

    def answer(self, request: Request) -> Reply | Stop:
        """One reply to all that a mail asks for, without the mailbox's signature."""
        if request.types != ("status",) or request.record is None:
            return Stop(Reason.OUT_OF_SCOPE)
        worded, language = request.wording, request.language
        is_usable = worded and adds_nothing(worded, language)
        template = worded if worded and is_usable else self._replies.template(language)
        try:
            return Reply(self._replies.fill(template, request.record, language))
        except MissingFact as error:
            return Stop(Reason.MISSING_FACT, str(error))

    def confirm(self, tasks: tuple[Task, ...], request: Request) -> Reply | Stop:
        """The reply that says that these steps are taken. The record or a person has said so."""
        return Stop(Reason.OUT_OF_SCOPE)
