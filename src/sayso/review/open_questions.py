"""The questions that the help pages did not answer, with like ones counted together."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection

from sayso.desk.reasons import Reason
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.review.figures import Period, came_in, stopped_for
from sayso.text import letters_and_digits, one_line

MAX_MAILS = 500  # Only the newest are compared.

# The share of their sketches in which two questions about one subject agree. Chance is a half.
_ALIKE = 0.7


@dataclass(frozen=True)
class OpenQuestion:
    words: str
    sketch: str  # Empty if the local model did not read it.
    mails: list[Conversation]  # The newest first. That one asked it in these words.
    place: int  # Among that mail's questions.

    def likeness(self, other: "OpenQuestion") -> float:
        if not self.sketch or len(self.sketch) != len(other.sketch):
            return float(letters_and_digits(self.words) == letters_and_digits(other.words))
        differing = (int(self.sketch, 16) ^ int(other.sketch, 16)).bit_count()
        return 1 - differing / (4 * len(self.sketch))


def open_questions(
    connection: Connection, mailboxes: list[str], period: Period, answered: Collection[str] = ()
) -> list[OpenQuestion]:
    """List them, the commonest first, less those of the `answered` mails and their like."""
    where = came_in(mailboxes, period), stopped_for(Reason.NO_ANSWER)
    groups: list[OpenQuestion] = []
    for mail in conversations.find(connection, *where, limit=MAX_MAILS, newest_first=True):
        for question in _unanswered_in(mail):
            nearest = max(groups, key=question.likeness, default=None)
            if nearest is None or nearest.likeness(question) < _ALIKE:
                groups.append(question)
            elif nearest.mails[-1] is not mail:
                nearest.mails.append(mail)
    still_open = (each for each in groups if not any(m.id in answered for m in each.mails))
    return sorted(still_open, key=lambda each: -len(each.mails))


def _unanswered_in(mail: Conversation) -> Iterator[OpenQuestion]:
    found, picks = mail.answer.classification, mail.answer.picks
    if found is None or mail.joined_to or mail.is_spam:
        return
    asked = (each.words for each in found.found if each.type == "question")
    for number, words in enumerate(asked):
        pick = picks[number] if number < len(picks) else None
        if not (pick and pick.is_sure):
            sketch = pick.sketch if pick else ""
            yield OpenQuestion(one_line(words or mail.subject), sketch, [mail], number)
