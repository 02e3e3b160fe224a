"""What one check found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from sayso.errors import SaysoError
from sayso.runtime.log import describe, storage_fault
from sayso.text import visible

Warnings = Callable[[], Iterable[str]]


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    part: str
    words: str  # Unless it is ok: the cause, and then the fix.
    error: SaysoError | None = None

    @property
    def has_failed(self) -> bool:
        return self.verdict == "FAIL"

    def raise_if_failed(self) -> None:
        if self.has_failed:
            raise self.error or SaysoError(self.words)

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.part}: {visible(self.words)}"


def attempt(part: str, check: Callable[[], str], warnings: Warnings = tuple) -> list[Finding]:
    """Never raises, so that one failure hides no other. `check` says in words what works, and
    only then are `warnings` looked for."""
    try:
        works = Finding("ok", part, check())
        return [works, *(Finding("warn", part, words) for words in warnings())]
    except SaysoError as error:
        return [Finding("FAIL", part, str(error), error)]
    except Exception as error:
        if fault := storage_fault(error):
            return [Finding("FAIL", part, fault)]
        fix = "If this names no cause that you can mend, report it as a fault in Sayso."
        return [Finding("FAIL", part, f"{describe(error)} {fix}")]
