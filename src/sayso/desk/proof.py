"""Whether a request to change an order is known to come from the order's contact.

Either each mail behind it passed DMARC, or the contact has answered with a code that was mailed to
them for this very change. `inbox/proof.py` gathers the evidence, and the playbooks weigh it.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sayso.desk.classification import Classification, FoundRequest
from sayso.desk.reasons import Reason
from sayso.gate.approval import Challenge
from sayso.mail.addresses import domain_of
from sayso.mail.challenge_codes import new_code
from sayso.text import fold, one_line

CODE_DAYS = 3  # How long a code is good for, from when its mail left.
MAX_WRONG_CODES = 5
MAX_CODE_MAILS = 3  # About one record, within `REMEMBERED_DAYS`.
REMEMBERED_DAYS = 14


@dataclass(frozen=True)
class Proven:
    """The sender is proven."""

    how: str  # A sentence for the action's card.
    is_by_code: bool = False


Proof = Proven | Challenge


class Verdict(Enum):
    """What a customer's answer to a code comes to."""

    CONFIRMED = auto()
    SAYS_MORE = auto()  # The code is right, but the words beside it may take the request back.
    WRONG = auto()
    EXPIRED = auto()
    USED = auto()
    LOCKED = auto()  # Too many wrong codes came before it.


class Objection(NamedTuple):
    reason: Reason
    note: str


_OBJECTIONS = {
    Verdict.SAYS_MORE: Objection(
        Reason.NOT_CONFIRMED,
        "The code is right, but the customer says more. Go on only if they still want the change.",
    ),
    Verdict.WRONG: Objection(Reason.CODE_NOT_ACCEPTED, "It is not the code that they were sent."),
    Verdict.EXPIRED: Objection(Reason.CODE_NOT_ACCEPTED, f"It is over {CODE_DAYS} days old."),
    Verdict.USED: Objection(Reason.CODE_NOT_ACCEPTED, "An earlier mail has used it."),
    Verdict.LOCKED: Objection(
        Reason.CODE_NOT_ACCEPTED, f"{MAX_WRONG_CODES} wrong codes came first. Someone may guess."
    ),
}


@dataclass(frozen=True)
class CodeAnswer:
    """A customer's mail that gives a code, and the challenge that it answers."""

    challenge: Challenge
    verdict: Verdict

    @property
    def has_the_code(self) -> bool:
        return self.verdict in (Verdict.CONFIRMED, Verdict.SAYS_MORE)


@dataclass(frozen=True)
class Codes:
    """The codes that a desk has mailed lately, as they bear on one case."""

    mailed: tuple[Challenge, ...] = field(default=(), repr=False)
    answer: CodeAnswer | None = None
    fresh: str = field(default_factory=new_code, compare=False, repr=False)  # For a further one.

    @property
    def objection(self) -> Objection | None:
        """Why a person has to read the answer, if they do."""
        return _OBJECTIONS.get(self.answer.verdict) if self.answer else None


@dataclass(frozen=True)
class Sender:
    """The evidence on who has asked."""

    address: str = ""
    passed_dmarc: bool = False  # Each mail behind the request did.
    is_unread_reply: bool = False  # The mail answers another, and no person has said what it asks.
    codes: Codes = field(default_factory=Codes)

    def was_asked_about(self, change: Challenge) -> bool:
        return any(_is_same_change(each, change) for each in self.codes.mailed)

    def has_confirmed(self, change: Challenge) -> bool:
        answer = self.codes.answer
        return bool(answer and answer.has_the_code and _is_same_change(answer.challenge, change))

    def proof_for(self, change: Challenge) -> Proven | None:
        if self.has_confirmed(change):
            how = f"{self.address} answered with the code that was mailed to them."
            return Proven(how, is_by_code=True)
        if self.passed_dmarc:
            return Proven(f"Each mail that asks for it passed DMARC for {domain_of(self.address)}.")
        return None

    def has_had_enough_codes(self, request_id: str) -> bool:
        return sum(each.request_id == request_id for each in self.codes.mailed) >= MAX_CODE_MAILS


def classification_of(change: Challenge) -> Classification:
    """What a mail with this change's code asks for, which no classifier could tell."""
    return Classification(
        found=(FoundRequest(type=change.kind, words=""),),
        is_sure=True,
        language=change.language,
        address=change.address or None,
    )


def _is_same_change(one: Challenge, other: Challenge) -> bool:
    is_same_address = fold(one_line(one.address)) == fold(one_line(other.address))
    return is_same_address and (one.kind, one.request_id) == (other.kind, other.request_id)
