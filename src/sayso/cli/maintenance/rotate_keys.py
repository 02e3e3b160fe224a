"""Replaces keys while Sayso runs. Its processes notice when a key file changes."""

from datetime import datetime

from sayso.gate import audit, queries, signing, tokens
from sayso.gate.actor import CONSOLE
from sayso.gate.status import IN_FLIGHT, Status
from sayso.gate.tokens import Tokens
from sayso.inbox.server_services import ServerServices
from sayso.store.tables import approvals, chat_enrolments, to_milliseconds

# The approvals whose signature a courier has yet to check: to send, to search, or to file a copy.
_STILL_VERIFIED = (
    queries.has_status({Status.APPROVED, *IN_FLIGHT}),
    approvals.c.due_at.is_not(None),
)


def rotate_signing_key(services: ServerServices) -> datetime | None:
    """Replaces the signing key.

    Returns until when the old one can still release a send, if at all.
    """
    keys, signer = services.keys, services.keys.signing_key()
    # Approvals are signed under the write lock, so none slips between the count and the new key.
    with services.database.write() as transaction:
        ring = signer()
        deadlines = [
            approval.send_by
            for which in _STILL_VERIFIED
            for approval in queries.find(transaction.connection, which)
            if approval.send_by and signing.is_authentic(lambda: ring.public, approval)
        ]
        last = max(deadlines, default=None)
        new = signing.rotate_key(ring, to_milliseconds(last) if last else 0)
        keys.write(keys.signing_file, new.text())
        audit.record(transaction, CONSOLE, "keys.rotated", "signing", key=new.public.current)
    keys.publish(new.public)
    return last if last and last > transaction.now else None


def replace_token_key(services: ServerServices) -> int:
    """Replaces the token key, ends every token, and returns how many there were.

    Whoever had the old key may have made any of them.
    """
    with services.database.write() as transaction:
        connection = transaction.connection
        ended = tokens.active(connection, transaction.now)
        for token in ended:
            Tokens.revoke(transaction, token, CONSOLE)
        connection.execute(chat_enrolments.delete())
        services.colleagues.reseal(transaction, CONSOLE, services.keys.replace_token_key)
        audit.record(transaction, CONSOLE, "keys.rotated", "tokens")
        # The old buttons are dead. The bots follow the audit log, and post these cards anew.
        waiting = queries.has_status((Status.PENDING, Status.SEND_UNKNOWN))
        for approval in queries.find(connection, waiting):
            audit.record(transaction, CONSOLE, "card.renewed", approval.id)
    services.hand_out_tokens()
    return len(ended)
