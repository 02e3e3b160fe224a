"""What `--break-claim` puts into the couriers' copy of the gate. It is wrong on purpose."""

import secrets
import time

from sayso.gate import queries
from sayso.gate.actor import COURIER
from sayso.gate.status import Status
from sayso.store.tables import approvals


def unguard(claims, lease):
    def claim(self, verified):
        time.sleep(0.03)  # As a look at the records takes, so that a short run has races too.
        with self._database.write() as transaction:
            # The move expects the row as it is now, and so its condition always holds.
            current = queries.get(transaction.connection, verified.id)
            return self._state_machine.move(
                transaction,
                current,
                Status.SENDING,
                COURIER,
                attempt_id=secrets.token_hex(8),
                attempts=current.attempts + 1,
                attempted_at=transaction.now,
                lease_until=transaction.now + lease,
            )

    def next_ready(self, account):
        waiting = (approvals.c.status == Status.APPROVED) & (approvals.c.account == account)
        with self._database.read() as connection:
            return next(iter(queries.find(connection, waiting, limit=1)), None)

    claims.claim = claim
    # Or PostgreSQL's reservation would hand each courier another approval.
    claims.next_ready = next_ready
    # Or the check before the final write would stop every claimant but the last.
    claims.renew = lambda self, claimed: True
