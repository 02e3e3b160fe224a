"""Notes which mails are to be marked read or archived, in the transaction that records a send."""

from sqlalchemy import literal, select

from sayso.config import Config
from sayso.gate.approval import ACTION_STEP, Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.store import Transaction
from sayso.store.tables import Instant, filings, inbound


def note_answered(config: Config, transaction: Transaction, reply: Approval) -> None:
    """Queue the mails that a sent reply answers. A later mail is in a conversation of its own."""
    mailbox = config.mailboxes.get(reply.draft.account)
    is_wanted = mailbox is not None and mailbox.answered_mail != "leave"
    if not is_wanted or reply.status is not Status.SENT or reply.step == ACTION_STEP:
        return
    if conversation := conversations.get(transaction.connection, reply.inbound_id or ""):
        now = literal(transaction.now, Instant)
        answered = select(inbound.c.seq, inbound.c.mailbox, now, now).where(
            conversations.with_merged(conversation), inbound.c.seq.not_in(select(filings.c.seq))
        )
        transaction.connection.execute(filings.insert().from_select(filings.c.keys(), answered))
