"""Propose, approve, claim, send and record on Sayso's own gate: `bench/gate.py [--cycles N]`.

It hashes, signs, verifies and audits as the processes do, on a SQLite file with full syncs. The
send appends a line to a file, as in the peers' scripts. `bench/compare.py` runs them side by side.
"""

import argparse
import json
import logging
import tempfile
import time
from pathlib import Path

from sayso.config import load_config
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.approval import Proposal
from sayso.gate.claims import Claims
from sayso.gate.draft import Draft
from sayso.gate.outcome import Sent
from sayso.inbox.server_services import ServerServices
from sayso.log import start_logging
from sayso.roles import Role

WARM_UP = 10
AGENT, OWNER = Actor("agent", "bench"), Actor("reviewer", "owner")
CONFIG = """
reviewers: {owner: {}}
mailboxes: {support: {kind: maildir, address: help@shop.example, path: in, outbox: out}}
limits: {drafts_per_minute: 1000000}
"""


class Gate:
    def __init__(self, folder, database=None):
        config = folder / "sayso.yaml"
        config.write_text(CONFIG + (f"database: {database}\n" if database else ""))
        self.services = services = ServerServices(load_config(config, Role.SERVER))
        key = services.keys.verifying_key()
        self.claims = Claims(services.database, services.state_machine, services.checks, key)
        self.sent_file = folder / "sent"

    def approved(self, item):
        draft = Draft("email", "support", "ada@customer.example", "Your order", item)
        proposal = Proposal(draft, AGENT, "Ada", item, self.services.policy.lifetime(None))
        card = self.services.decisions.propose(proposal, [draft.recipient_id])
        self.services.decisions.approve(card.id, OWNER, card.message_hash)

    def send_next(self):
        approval = self.claims.next_ready("support")
        outgoing = self.claims.verify(approval)
        claimed = self.claims.claim(approval)
        with self.sent_file.open("a") as out:
            out.write(outgoing.draft.message_text + "\n")
        self.claims.record(claimed, Sent(claimed.id))

    def cycle(self, item):
        self.approved(item)
        self.send_next()


def cycles_per_second(gate, cycles):
    items = [f"item-{number}" for number in range(WARM_UP + cycles)]
    for item in items[:WARM_UP]:
        gate.cycle(item)
    began = time.perf_counter()
    for item in items[WARM_UP:]:
        gate.cycle(item)
    seconds = time.perf_counter() - began
    assert gate.sent_file.read_text().split() == items
    assert audit.verify(gate.services.database)[0] == 4 * len(items)
    return round(cycles / seconds, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=500)
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database")
    options = parser.parse_args()
    if options.cycles < 1:
        parser.error("--cycles must be at least 1")
    start_logging("bench", logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        speed = cycles_per_second(Gate(Path(folder), options.database), options.cycles)
    print(json.dumps({"name": "sayso", "cycles": options.cycles, "cycles_per_s": speed}))


if __name__ == "__main__":
    main()
