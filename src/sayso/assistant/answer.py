"""Builds a turn's answer: the model's text, between the facts that code has established."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from sayso.assistant.access import Obstacle
from sayso.assistant.subject import Subject
from sayso.mail.codes import HIDDEN_CODE
from sayso.text import counted

StepOutcome = Literal["ok", "invalid_arguments", "denied", "refused", "no_mailbox"]
NOT_FOUND = "No message with that exact subject was found in the messages read."
NO_MODEL = (
    "No model is configured, so Sayso can only search for an exact subject. To ask anything else, "
    "add a `model` section with `provider`, `name` and `api_key` to sayso.yaml, and restart."
)

_MAX_NEAR = 5


class Source(BaseModel):
    """A message that was read."""

    ref: str  # What the model calls it: "m1", and so on through the conversation.
    id: str
    subject: str
    sender: str
    date: str
    link: str
    was_opened: bool = False  # Asked for by itself, and not only met in a search.


class Step(BaseModel):
    tool: str
    outcome: StepOutcome


class Findings(BaseModel):
    """What code has established about a turn, whatever the model may say."""

    mailbox: str | None = None
    address: str | None = None
    obstacle: Obstacle | None = None
    subject: Subject | None = None
    exhausted: bool = True
    read: list[Source] = []
    steps: list[Step] = []
    notes: list[str] = []  # They reach the person word for word.
    model_text: str = ""
    failure: str | None = None

    @property
    def mailbox_is_gone(self) -> bool:
        """Whether the conversation lost its mailbox. The model then sees no earlier turn."""
        return self.mailbox is None and self.obstacle is not None and self.obstacle.cause == "gone"

    def note(self, words: str) -> None:
        """Add a note for the person, unless it is there already."""
        if words not in self.notes:
            self.notes.append(words)


def verdict(findings: Findings) -> str:
    """Return what code has settled about the mailbox and the subject. The model is told too."""
    if findings.obstacle:
        return findings.obstacle.notice
    if findings.subject is None:
        return ""
    if exact := _exact(findings):
        more = "" if findings.exhausted else " There may be more."
        found = counted(len(exact), "message")
        if HIDDEN_CODE in exact[0].subject:
            unsure = "The hidden code was not compared, so it may differ from yours."
            return f"Found {found} with the subject “{exact[0].subject}”. {unsure}{more}"
        return f"Found {found} with the exact subject “{exact[0].subject}”.{more}"
    search = "was exhausted" if findings.exhausted else "was not exhausted, so it may yet exist"
    read = counted(len(findings.read), "message")
    lines = [NOT_FOUND, f"I read {read}, and the provider's search {search}."]
    lines.append(f"The subject that I searched for is “{findings.subject.text}”.")
    lines += [f"Near, but not exact: “{each.subject}” [{each.ref}]" for each in _near(findings)]
    return "\n".join(lines)


def body(findings: Findings) -> str:
    """Return the answer without its sources."""
    return "\n\n".join(filter(None, _paragraphs(findings)))


def sources(findings: Findings) -> list[Source]:
    """Return the messages that the answer rests on. Only one that was read can be among them."""
    cited = set(re.findall(r"\bm\d+\b", findings.model_text))
    shown = _exact(findings) or _near(findings)
    used = [each for each in findings.read if each.was_opened or each.ref in cited or each in shown]
    # A model that cites nothing may have used any of what its searches showed it.
    return used or (findings.read if findings.model_text and findings.subject is None else [])


def mailbox_line(findings: Findings) -> str:
    """Return the line that says which mailbox was read."""
    was_read = findings.mailbox and (findings.read or not findings.obstacle)
    return (
        f"Mailbox: {findings.mailbox} ({findings.address})" if was_read else "No mailbox was read."
    )


def as_text(findings: Findings) -> str:
    """Return the whole answer: its body, its sources and its mailbox."""
    cited = [
        f"[{each.ref}] “{each.subject}”, from {each.sender}, {each.date[:10]}\n{each.link}"
        for each in sources(findings)
    ]
    return "\n\n".join(filter(None, (body(findings), "\n".join(cited), mailbox_line(findings))))


def _paragraphs(findings: Findings) -> Iterator[str | None]:
    yield verdict(findings)
    is_overruled = findings.obstacle or (findings.subject is not None and not _exact(findings))
    if findings.model_text and is_overruled:
        yield "The model's own words follow. They change nothing above."
    yield findings.model_text
    yield findings.failure
    yield from findings.notes


def _exact(findings: Findings) -> list[Source]:
    wanted = findings.subject
    return [each for each in findings.read if wanted and wanted.is_exactly(each.subject)]


def _near(findings: Findings) -> list[Source]:
    wanted = findings.subject
    return [each for each in findings.read if wanted and wanted.is_near(each.subject)][:_MAX_NEAR]
