"""What a playbook writes with, and the part of a reply that it writes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

from babel import Locale

from sayso.config.playbooks import OwnWords
from sayso.config.schema import LANGUAGES
from sayso.desk.actions import Action
from sayso.desk.help_pages import Passage
from sayso.desk.phrases import Value
from sayso.desk.playbooks.request import File, Request, Task
from sayso.desk.proof import Proof
from sayso.desk.record import Record
from sayso.desk.replies import Replies
from sayso.desk.words import sentences
from sayso.text import fold

# Any other line break may be a wrap inside a sentence.
_PARAGRAPH_OR_LIST_ITEM = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)]) )")
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")


@dataclass(frozen=True)
class Part:
    """Some paragraphs of a reply, each a row of sentences, and what comes of them."""

    paragraphs: tuple[tuple[str, ...], ...] = ()
    tasks: tuple[Task, ...] = ()
    files: tuple[File, ...] = ()
    passages: tuple[Passage, ...] = ()
    notes: tuple[str, ...] = ()
    proofs: tuple[Proof, ...] = ()
    actions: tuple[Action, ...] = ()

    def __add__(self, other: "Part") -> "Part":
        names = (each.name for each in fields(self))
        return Part(*(getattr(self, name) + getattr(other, name) for name in names))

    def written(self) -> Iterator[str]:
        """Its paragraphs as text. A sentence that two playbooks say stands only once."""
        said = {""}
        for row in self.paragraphs:
            new = [each for each in row if each not in said]
            if new and new[-1].endswith(":") and new[-1] != row[-1]:
                new.pop()  # It led in to words that stand above.
            said.update(new)
            if new:
                yield "".join(each + _gap_after(each) for each in new).strip()


def paragraph(*row: str) -> Part:
    return Part((row,))


def note(words: str) -> Part:
    """A line for the reviewer, which the customer does not get."""
    return Part(notes=(words,))


TRIED = note("This change has had its card, and the order does not show it. No other is proposed.")


@dataclass(frozen=True)
class Policy:
    """The owner's words on a topic, from the config or from a passage of the help pages."""

    text: str
    language: str
    passage: Passage | None = None

    def edited(self, edit: Callable[[str], str]) -> "Policy":
        """This policy with each sentence changed, or left out where `edit` gives nothing."""
        lines = []
        for block in _PARAGRAPH_OR_LIST_ITEM.split(self.text):
            mark = _LIST_MARK.match(block)
            words = block[mark.end() :] if mark else block
            if kept := " ".join(filter(None, map(edit, sentences(words)))):
                lines.append(f"- {kept}" if mark else kept)  # Numbers would show the gaps.
        return replace(self, text="\n".join(lines))

    def sentences_with(self, *topics: re.Pattern[str]) -> "Policy":
        """This policy with only the sentences on these topics, which match folded text."""
        return self.edited(lambda each: each if any(t.search(fold(each)) for t in topics) else "")


class Voice:
    """Says a desk's phrases in one reply: `say("return.inside", last_day=day)`."""

    def __init__(self, replies: Replies, request: Request, desks_language: str) -> None:
        self._replies = replies
        self.language = request.language
        self._desks_language = desks_language
        self._phrases = replies.phrases(request.language)
        self._record = request.record or Record("", "", (), request.name)
        self.rewords_status = replies.rewords(self._record, self.language)
        self.said: dict[str, str] = {}  # Each phrase so far, as it was filled in.

    def __call__(self, key: str, **values: Value) -> str:
        self.said[key] = self.fill(self._phrases[key], **values)
        return self.said[key]

    def fill(self, text: str, **values: Value) -> str:
        return self._replies.fill(text, self._record, self.language, values)

    def policy(self, own: OwnWords, passage: Passage | None = None) -> Policy | None:
        """The owner's words from the config, else the passage. The customer's language wins."""
        texts = {self._desks_language: own} if isinstance(own, str) else own or {}
        by_language = {str(language): text for language, text in texts.items()}
        for language in (self.language, self._desks_language, *by_language):
            if language in by_language:
                return Policy(self.fill(by_language[language]), language)
        return Policy(passage.text, passage.language, passage) if passage else None

    def quote(self, policy: Policy, lead_in: str = "") -> Part:
        """The policy as a paragraph. If it is in another language, the reply and card say so."""
        if not policy.text:
            return Part()
        source = Part(passages=(policy.passage,) if policy.passage else ())
        if policy.language == self.language or policy.language not in LANGUAGES:
            return paragraph(lead_in, policy.text) + source
        theirs, ours = Locale(self.language), Locale("en")
        lead_in = self("letter.other_language", language=theirs.languages[policy.language])
        has, lacks = ours.languages[policy.language], ours.languages[self.language]
        warning = note(f"It quotes your words in {has}, since there are none in {lacks}.")
        return paragraph(f"{lead_in}\n{policy.text}") + source + warning


def _gap_after(sentence: str) -> str:
    """A link, an address or a list keeps its lines to itself."""
    return "\n" if "\n" in sentence or not sentence.endswith((".", "!", "?")) else " "
