"""Shows doctor's checks as they are made."""

from collections.abc import Callable, Iterable

from sayso.cli.checkup import Finding
from sayso.cli.wizard.dialogue import Dialogue


def require(dialogue: Dialogue, check: Callable[[], Iterable[Finding]]) -> None:
    """Raises at the first failure. Warnings can wait for `sayso doctor`."""
    for finding in check() if dialogue.connects else ():
        finding.raise_if_failed()
        if finding.verdict == "ok":
            dialogue.show(str(finding))
