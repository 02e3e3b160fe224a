"""Which reply a person really sent to each mail. A wrong pair misleads more than a missing one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sayso.backtest.threads import Message, Messages
from sayso.desk.decision import reply_address
from sayso.inbound.threads import parents_of
from sayso.mail.forwards import bare_subject

SUBJECT_MATCHES_FOR = timedelta(days=7)


@dataclass(frozen=True)
class RealReply:
    message: Message
    matched_by: Literal["header", "thread", "subject"]


def find_real_replies(messages: Messages) -> dict[Message, RealReply]:
    """Only what went to the customer counts: a forward to a colleague is no reply."""
    sent_to: dict[str, list[Message]] = defaultdict(list)
    for message in messages.outgoing:
        for address in message.recipients:
            sent_to[address].append(message)
    threads_with_a_question = {each.thread for each in messages.from_people}
    found: dict[Message, RealReply] = {}
    taken: set[Message] = set()
    for mail in reversed(messages.from_people):  # By subject, a reply goes to the newest before it.
        addresses = {mail.reading.customer, reply_address(mail.reading)}
        sent = sorted((r for each in addresses for r in sent_to[each]), key=lambda r: r.at)
        loose = [r for r in sent if r.thread not in threads_with_a_question and r not in taken]
        if reply := _by_header(mail, sent) or _by_thread(mail, sent) or _by_subject(mail, loose):
            found[mail] = reply
            taken.add(reply.message)
    return found


def _by_header(mail: Message, sent: list[Message]) -> RealReply | None:
    own_id = [mail.headers.message_id]
    direct = (r for r in sent if r.thread == mail.thread and parents_of(r.headers)[:1] == own_id)
    return next((RealReply(reply, "header") for reply in direct), None)


def _by_thread(mail: Message, sent: list[Message]) -> RealReply | None:
    earlier = parents_of(mail.headers)
    later = (
        reply
        for reply in sent
        if reply.thread == mail.thread
        and reply.at >= mail.at
        and reply.headers.message_id not in earlier
    )
    return next((RealReply(reply, "thread") for reply in later), None)


def _by_subject(mail: Message, sent: list[Message]) -> RealReply | None:
    subject = bare_subject(mail.headers.subject)
    alike = (
        reply
        for reply in sent
        if timedelta(0) <= reply.at - mail.at <= SUBJECT_MATCHES_FOR
        and bare_subject(reply.headers.subject) == subject
    )
    return next((RealReply(reply, "subject") for reply in alike), None) if subject else None
