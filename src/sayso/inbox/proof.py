"""Finds the codes that a desk has mailed, and judges a customer's answer to one.

A code is stored only with the reply that carried it. Whether it is used up, or has been guessed
at, is read from the customer's mails since. So deciding a mail again gives the same verdict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from sayso.desk.case import ParsedMail, writer_name
from sayso.desk.proof import (
    CODE_DAYS,
    MAX_WRONG_CODES,
    REMEMBERED_DAYS,
    CodeAnswer,
    Codes,
    Verdict,
)
from sayso.desk.proof_words import adds_nothing, says_yes
from sayso.gate import queries
from sayso.gate.approval import Approval, Challenge
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.sent_mail import approval_named
from sayso.inbox.services import Services
from sayso.mail.addresses import mailbox_key
from sayso.mail.challenge_codes import CHALLENGE_CODE, codes_in
from sayso.mail.codes import HIDDEN_CODE
from sayso.mail.subjects import bare_subject
from sayso.store.tables import ASKS_FOR_A_CODE, DRAFT_IS_KEPT, approvals, inbound
from sayso.text import one_line

_ECHO = 100  # Characters of our own mail. A customer may copy a line, but hardly more.


@dataclass(frozen=True)
class _CodeMail:
    """A reply with a code that has left, or may have."""

    reply: Approval
    challenge: Challenge

    def is_to(self, address: str) -> bool:
        return mailbox_key(address) == mailbox_key(self.challenge.contact)

    def has_expired_by(self, moment: datetime) -> bool:
        return moment > (self.reply.attempted_at or self.reply.created_at) + timedelta(CODE_DAYS)

    def is_echoed_in(self, text: str) -> bool:
        """Whether a text repeats the words before the code, as a robot's unmarked quote does."""
        before = one_line(self.reply.draft.message_text).partition(self.challenge.code)[0]
        return len(before) >= _ECHO and before[-_ECHO:].strip() in one_line(text.replace(">", " "))

    def is_plainly_answered_by(self, parsed: ParsedMail) -> bool:
        subject = parsed.mail.headers.subject
        is_ours = bare_subject(subject) == bare_subject(self.reply.draft.subject)
        names = (self.reply.recipient_label, writer_name(parsed), parsed.customer.partition("@")[0])
        return adds_nothing("" if is_ours else subject, parsed.mail.text, self.challenge, names)


def codes_for(services: Services, connection: Connection, conversation: Conversation) -> Codes:
    """Return the codes that have been mailed lately, and this conversation's answer to one."""
    if not services.desks[conversation.mailbox].settings.actions:
        return Codes()
    mailed = _code_mails(connection, conversation)
    theirs = [each for each in mailed if each.is_to(conversation.customer)]
    answer = _answer_in(connection, conversation, theirs) if theirs else None
    return Codes(tuple(each.challenge for each in mailed), answer)


def without_codes(
    connection: Connection, conversation: Conversation, parsed: ParsedMail
) -> ParsedMail:
    """Hide our codes in a mail, so that no model sees one, and none is taken for a number."""
    mail = parsed.mail
    if not CHALLENGE_CODE.search(f"{mail.headers.subject}\n{mail.text}"):
        return parsed
    ours = {each.challenge.code for each in _code_mails(connection, conversation)}

    def hide(text: str) -> str:
        return CHALLENGE_CODE.sub(
            lambda code: HIDDEN_CODE if codes_in(code[0]) & ours else code[0], text
        )

    headers = replace(mail.headers, subject=hide(mail.headers.subject))
    return replace(parsed, mail=replace(mail, headers=headers, text=hide(mail.text)))


def _code_mails(connection: Connection, conversation: Conversation) -> list[_CodeMail]:
    """List those of a conversation's mailbox, newest first."""
    replies = queries.find(
        connection,
        DRAFT_IS_KEPT,
        approvals.c.created_at > conversation.received_at - timedelta(REMEMBERED_DAYS),
        approvals.c.account == conversation.mailbox,
        ASKS_FOR_A_CODE,
        queries.has_status_unindexed(Status.SENT, *IN_FLIGHT),
    )
    return [
        _CodeMail(reply, reply.conditions.desk.challenge)
        for reply in reversed(replies)
        if reply.conditions.desk and reply.conditions.desk.challenge
    ]


def _answer_in(
    connection: Connection, conversation: Conversation, theirs: Sequence[_CodeMail]
) -> CodeAnswer | None:
    """Judge the newest of a conversation's mails that gives a code of theirs."""
    merged = conversations.merged(connection, conversation)
    mails = [stored.parsed_mail_of(connection, each.seq) for each in merged]
    given = [_codes_given(connection, each, theirs) for each in mails]
    for at in reversed(range(len(mails))):
        if asked := next((each for each in theirs if each.challenge.code in given[at]), None):
            is_plain = all(map(asked.is_plainly_answered_by, mails))
            fault = _fault_of(connection, asked, merged[at], merged, theirs)
            if fault and not is_plain:
                return None  # The code does nothing, and the rest is read like any mail.
            verdict = fault or (Verdict.CONFIRMED if is_plain else Verdict.SAYS_MORE)
            return CodeAnswer(asked.challenge, verdict)
    is_a_guess = given[-1] and all(map(theirs[0].is_plainly_answered_by, mails))
    return CodeAnswer(theirs[0].challenge, Verdict.WRONG) if is_a_guess else None


def _fault_of(
    connection: Connection,
    asked: _CodeMail,
    answer: Conversation,
    merged: Sequence[Conversation],
    theirs: Sequence[_CodeMail],
) -> Verdict | None:
    """Say why a right code does not count. None if it does."""
    if asked.has_expired_by(answer.received_at):
        return Verdict.EXPIRED
    its_own, real = {each.seq for each in merged}, {each.challenge.code for each in theirs}
    wrong: set[str] = set()
    for seq in _mails_between(connection, asked, answer):
        given = _codes_given(connection, stored.parsed_mail_of(connection, seq), theirs)
        wrong |= given - real
        if len(wrong) >= MAX_WRONG_CODES:
            return Verdict.LOCKED
        if asked.challenge.code in given and seq not in its_own:
            return Verdict.USED
    return None


def _mails_between(connection: Connection, asked: _CodeMail, answer: Conversation) -> Iterator[int]:
    """Yield the contact's mails since the one that was answered with a code, up to this one."""
    request = select(inbound.c.seq).filter_by(id=asked.reply.inbound_id).correlate(None)
    since = select(inbound.c.seq, inbound.c.customer).where(
        inbound.c.mailbox == answer.mailbox,
        inbound.c.seq > request.scalar_subquery(),
        inbound.c.seq <= answer.seq,
    )
    rows = connection.execute(since.order_by(inbound.c.seq)).all()
    return (row.seq for row in rows if asked.is_to(row.customer))


def _codes_given(
    connection: Connection, parsed: ParsedMail, theirs: Sequence[_CodeMail]
) -> set[str]:
    """Return the codes that a customer has typed, or else quoted below a plain yes.

    Any reply quotes the right code, a robot's or a refusal too, so a quote alone gives none.
    """
    mail = parsed.mail
    is_theirs = parsed.is_first_hand and theirs[0].is_to(parsed.customer)
    if not is_theirs or any(each.is_echoed_in(mail.text) for each in theirs):
        return set()
    typed = codes_in(mail.headers.subject) | codes_in(mail.text)
    if typed or not says_yes(mail.text):
        return typed
    # A yes to another mail may quote a code too, further down.
    answered = approval_named(connection, theirs[0].reply.draft.account, mail.headers.in_reply_to)
    asked = next((each for each in theirs if answered and each.reply.id == answered.id), None)
    if not (asked and asked.is_plainly_answered_by(parsed)):
        return set()
    others = {each.challenge.code for each in theirs if each is not asked}
    return codes_in(mail.quoted_text) - others
