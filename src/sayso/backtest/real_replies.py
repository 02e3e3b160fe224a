"""Which reply a person really sent to each mail. A wrong pair misleads more than a missing one."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Literal

from sayso.backtest.threads import Message, Messages
from sayso.desk.decision import reply_address
from sayso.inbound.threads import parents_of
from sayso.mail.subjects import bare_subject

SUBJECT_MATCHES_FOR = timedelta(days=7)

MatchedBy = Literal["header", "thread", "subject"]


@dataclass(frozen=True)
class RealReply:
    message: Message
    matched_by: MatchedBy


def find_real_replies(messages: Messages) -> dict[Message, RealReply]:
    sent = _Sent(messages)
    # Newest first, since by its subject a reply goes to the last mail before it.
    replies = ((mail, sent.reply_to(mail)) for mail in reversed(messages.from_people))
    return {mail: reply for mail, reply in replies if reply}


class _Sent:
    """Only what went to the customer counts: a forward to a colleague is no reply."""

    def __init__(self, messages: Messages) -> None:
        self._filed: dict[tuple[str, MatchedBy, object], list[Message]] = defaultdict(list)
        self._taken: set[Message] = set()
        threads_with_a_question = {each.thread for each in messages.from_people}
        for reply in messages.outgoing:
            parent = next(iter(parents_of(reply.headers)), None)
            for address in reply.recipients:
                if reply.thread in threads_with_a_question:
                    self._filed[address, "header", parent].append(reply)
                    self._filed[address, "thread", reply.thread].append(reply)
                else:
                    subject = bare_subject(reply.headers.subject)
                    self._filed[address, "subject", subject].append(reply)

    def reply_to(self, mail: Message) -> RealReply | None:
        if reply := self._first(mail, "header", mail.headers.message_id):
            return RealReply(reply, "header")
        if reply := self._first(mail, "thread", mail.thread):
            return RealReply(reply, "thread")
        reply = self._first(mail, "subject", bare_subject(mail.headers.subject) or None)
        if reply is None or reply in self._taken or reply.at - mail.at > SUBJECT_MATCHES_FOR:
            return None
        self._taken.add(reply)
        return RealReply(reply, "subject")

    def _first(self, mail: Message, by: MatchedBy, key: object) -> Message | None:
        """A reply that names the mail is one, whatever the clock of its writer said."""
        if key is None:
            return None
        earlier = parents_of(mail.headers)
        firsts: list[Message] = []
        for address in {mail.reading.customer, reply_address(mail.reading)}:
            replies = self._filed[address, by, key]
            start = 0 if by == "header" else bisect_left(replies, mail.at, key=lambda r: r.at)
            later = (replies[number] for number in range(start, len(replies)))
            firsts += islice((r for r in later if r.headers.message_id not in earlier), 1)
        return min(firsts, key=lambda reply: reply.at, default=None)
