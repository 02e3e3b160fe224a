"""Whether a long history slows the work of the day.

`uv run python -m bench.history [--records 1000 1000000] [--postgres]`. One finished reply, with its
mail and its audit entries, is copied that many times; the copies' chain does not verify.
"""

import argparse
import json
import logging
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from sayso.gate.outcome import Sent
from sayso.log import start_logging
from sayso.store import migrate
from sayso.store.tables import approvals, audit, inbound, messages
from tests.support.in_process import InProcess
from tests.support.mailboxes import LocalMailbox
from tests.support.mails import ADA
from tests.support.postgres import Postgres
from tests.support.site import Site

ROUNDS = 40
WAITING = 20
_OWN = "{column} || '-' || n"
_DISTINCT = {
    approvals: {"id": _OWN, "thread_key": _OWN, "inbound_id": _OWN, "due_at": "NULL"},
    messages: {"provider_id": _OWN, "thread_key": _OWN, "message_id": _OWN, "fingerprint": _OWN},
    inbound: {
        **dict.fromkeys(("id", "thread_key", "customer", "approval_id"), _OWN),
        # Most mail stops, and is marked handled.
        "outcome": "CASE n % 3 WHEN 0 THEN 'draft' ELSE 'manual_review' END",
        "handled_at": "CASE n % 3 WHEN 0 THEN NULL ELSE received_at END",
    },
    audit: {"subject_id": _OWN},
}
_PAST = "{column} - 86400000 - CAST(n AS BIGINT) * 1000"
_TIMES = ("created_at", "attempted_at", "changed_at", "received_at")


def add_history(database, count):
    with (
        database.write() as transaction,
        migrate.bulk_loading(connection := transaction.connection),
    ):
        for table, distinct in _DISTINCT.items():
            copies = count * 4 if table is audit else count
            values = {"seq": "1000 + n"} | dict.fromkeys(_TIMES, _PAST) | distinct
            names = table.columns.keys()
            cells = (values.get(name, "{column}").format(column=name) for name in names)
            statement = (
                f"WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted "
                f"WHERE n < {copies}) INSERT INTO {table.name} ({', '.join(names)}) "
                f"SELECT {', '.join(cells)} FROM counted, {table.name} WHERE seq = 1"
            )
            connection.connection.cursor().execute(statement)
        connection.exec_driver_sql("UPDATE audit_head SET seq = (SELECT max(seq) FROM audit)")
        if not database.is_sqlite:  # As autovacuum would have.
            connection.exec_driver_sql("ANALYZE")


def prepared(stack, count, url):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    sayso = stack.enter_context(closing(InProcess(Site(folder, LocalMailbox(folder), url))))
    sayso.restart(desk={"mails_per_sender_per_hour": 1000})
    for number in range(WAITING + ROUNDS):  # Mails about one record would be one conversation.
        sayso.site.add_record(str(2000 + number), ADA)
    sayso.sent_reply()
    add_history(sayso.services.database, count)
    for number in range(WAITING):
        sayso.receive(f"Where is order {2000 + number}?", subject=f"Card {number}")
        sayso.receive("Where is it?", subject=f"Stop {number}")
    session = sayso.services.issue_token("session", "owner")
    sayso.client.cookies.set(sayso.services.tokens.cookie_name(), session)
    return sayso


def steps(sayso, number):
    """Each step of one round, which yields when it is done."""
    page = sayso.client.get("/", follow_redirects=False)
    assert page.status_code == 200 and "Stop 0" in page.text
    yield "queue page"
    assert len(sayso.owner.cards()) == WAITING
    yield "list of cards"
    sayso.receive(f"Where is order {2000 + WAITING + number}?", subject=f"Round {number}")
    yield "mail to card"
    sayso.owner.approve(sayso.owner.cards()[-1])
    yield None
    assert sayso.claims.due_tasks()
    claimed = sayso.claims.claim(sayso.claims.next_ready("support"))
    yield "claim"
    sayso.claims.record(claimed, Sent(claimed.id))
    yield "record"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs=2, default=[1000, 1_000_000])
    parser.add_argument("--postgres", action="store_true")
    options, times = parser.parse_args(), {}
    start_logging("bench", logging.WARNING)
    with ExitStack() as stack:
        if options.postgres:
            stack.callback((postgres := Postgres(durable=True)).stop)
        sizes = {
            count: prepared(stack, count, postgres.new_database() if options.postgres else None)
            for count in options.records
        }
        for number in range(ROUNDS):
            for count, sayso in sizes.items():
                began = time.perf_counter()
                for step in steps(sayso, number):
                    times.setdefault(step, {}).setdefault(count, []).append(
                        time.perf_counter() - began
                    )
                    began = time.perf_counter()
    for step in filter(None, times):
        short, long = (statistics.median(each) * 1000 for each in times[step].values())
        ms = dict(zip(options.records, (round(short, 2), round(long, 2)), strict=True))
        print(json.dumps({"step": step, "median_ms": ms, "ratio": round(long / short, 2)}))


if __name__ == "__main__":
    main()
