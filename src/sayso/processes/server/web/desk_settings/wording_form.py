"""The Wording page's form: its fields with what was typed, and the settings that they stand for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from sayso.config.load import Keys
from sayso.desk.decision import Desk
from sayso.desk.rewording import fault_in, phrases_of
from sayso.errors import ConfigError
from sayso.gate.refusal import conflict
from sayso.inbox.settings import RESET, Value
from sayso.processes.server.web.desk_settings.editing import Editing, typed
from sayso.processes.server.web.session import starting_with
from sayso.text import one_line

MAX_STATUSES = 50

_STATUS = "status:"  # Starts the name of a status's field. A phrase's field has the phrase's key.

StatusWording = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    words: str  # As typed, or else as saved.
    saved: str
    default: str
    placeholders: tuple[str, ...]
    fault_in: Callable[[str], str | None]

    @property
    def fault(self) -> str | None:
        return None if self.words in (self.saved, self.default) else self.fault_in(self.words)


class WordingForm:
    """The phrases of one playbook in one language, and the wording of statuses."""

    def __init__(
        self,
        editing: Editing,
        playbook: str,
        language: str,
        inputs: dict[str, str],
        statuses: Iterable[str] = (),
    ) -> None:
        self._editing, self._language, self._inputs = editing, language, inputs
        try:
            self.phrases = list(self._phrases(playbook))
        except ConfigError as error:
            raise conflict("bad_template", str(error), "Mend that file first.") from None
        states_a_status = any(each.name == "status.worded" for each in self.phrases)
        self.statuses = list(self._statuses(statuses)) if states_a_status else []
        self.fields = {each.name: each for each in (*self.phrases, *self.statuses)}

    @property
    def faults(self) -> dict[str, str]:
        return {name: each.fault for name, each in self.fields.items() if each.fault}

    @property
    def is_saved(self) -> bool:
        return all(each.words == each.saved for each in self.fields.values())

    def values(self, only: str | None = None) -> dict[Keys, Value]:
        """The settings that the changed fields stand for, apart from those with a fault."""

        def counts(field: Field) -> bool:
            return only in (None, field.name) and field.words != field.saved and not field.fault

        values: dict[Keys, Value] = {
            ("phrases", self._language, each.name): RESET
            if each.words == each.default
            else each.words
            for each in filter(counts, self.phrases)
        }
        if statuses := list(filter(counts, self.statuses)):
            values["status_wording",] = self._status_wording(statuses)
        return values

    def _words(self, name: str, saved: str) -> str:
        """What was typed. A field that was left alone does not undo a colleague's change."""
        words, was = (typed(self._inputs.get(each, saved)) for each in (name, f"was:{name}"))
        return saved if words == was else words

    def _phrases(self, playbook: str) -> Iterator[Field]:
        editing, services, language = self._editing, self._editing.services, self._language
        by_default = Desk(editing.name, services.settings.file, services.sources).replies
        for phrase in phrases_of(playbook, language, by_default):
            own = editing.read("phrases", language, phrase.key).value
            saved = phrase.default if own is None else own
            yield Field(
                name=phrase.key,
                label=phrase.label,
                words=self._words(phrase.key, typed(saved)),
                saved=typed(saved),
                default=typed(phrase.default),
                placeholders=phrase.placeholders,
                fault_in=phrase.fault_in,
            )

    def _statuses(self, on_record: Iterable[str]) -> Iterator[Field]:
        setting = self._editing.read("status_wording")
        in_the_form = starting_with(_STATUS, self._inputs)
        of_records = map(one_line, islice(filter(None, on_record), MAX_STATUSES))
        placeholders = self._editing.desk.replies.placeholders
        labels: dict[str, str] = {}
        for status in (*setting.value, *in_the_form, *of_records):
            labels.setdefault(one_line(status).casefold(), status)
        for status in labels.values():
            saved = typed(setting.value.get(status, {}).get(self._language, ""))
            yield Field(
                name=_STATUS + status,
                label=status,
                words=self._words(_STATUS + status, saved),
                saved=saved,
                default=typed(setting.in_the_file.get(status, {}).get(self._language, "")),
                placeholders=placeholders,
                fault_in=partial(fault_in, placeholders=placeholders),
            )

    def _status_wording(self, changed: list[Field]) -> Value:
        wording: StatusWording = self._editing.read("status_wording").value
        for field in changed:
            wording.setdefault(field.label, {})[self._language] = field.words
        return {
            status: {language: words for language, words in by_language.items() if words}
            for status, by_language in wording.items()
            if any(by_language.values())
        }
