"""How fast real processes and the local model work off mail that has piled up in a Maildir.

`uv run python -m bench.backlog [--mails 1000 10000] [--postgres]`. Linux only. The mails are the
classifier's validation mails, each from its own customer and about its own record.
"""

import argparse
import itertools
import json
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from bench.idle import cpu_seconds, megabytes
from sayso.store.database import open_engine
from tests.support.installation import Installation, children_of
from tests.support.mailboxes import LocalMailbox
from tests.support.mails import mail, raw_of
from tests.support.postgres import Postgres
from tests.support.site import Site
from training import corpus

FIRST_ID = 100_000


def pile_up(site, count):
    """Writes the mails beside the Maildir, so that all can then arrive at once."""
    messages = corpus.messages(corpus.VALIDATION)
    (pile := site.folder / "pile").mkdir()
    for number, message in zip(range(FIRST_ID, FIRST_ID + count), itertools.cycle(messages)):
        address = f"customer{number}@customer.example"
        site.rows.append(site.rows[0] | {"request_id": number, "email": address})
        asked, _ = message.parse(str(number))
        written = mail(asked.text, sender=address, subject=asked.subject)
        (pile / str(number)).write_bytes(raw_of(written))
    site.save_records()
    return pile


def judged(engine):
    with engine.connect() as connection:
        query = "SELECT outcome, count(*) FROM inbound WHERE outcome IS NOT NULL GROUP BY outcome"
        return dict(connection.exec_driver_sql(query).all())


def work_off(count, url):
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        site = Site(Path(name), LocalMailbox(Path(name)), url)
        site.configure(policy={"approval_ttl_minutes": 600})
        pile = pile_up(site, count)
        sayso = stack.enter_context(closing(Installation(site))).start("all").healthy()
        warm_up = sayso.new_customer()
        warm_up.writes()
        warm_up.card()
        stack.callback((engine := open_engine(site.database_url)).dispose)
        pids = children_of(sayso.processes["all"])
        spent = {role: cpu_seconds(pid) for role, pid in pids.items()}
        began = time.perf_counter()
        for file in pile.iterdir():
            file.rename(site.mailbox.inbox / "new" / file.name)
        while sum(judged(engine).values()) <= count:
            time.sleep(0.25)
        seconds = time.perf_counter() - began
        return {
            "mails": count,
            "seconds": round(seconds, 1),
            "mails_per_s": round(count / seconds, 1),
            "outcomes": judged(engine),
            "cpu_ms_a_mail": {
                role: round((cpu_seconds(pid) - spent[role]) * 1000 / count, 1)
                for role, pid in pids.items()
            },
            "peak_mb": {role: megabytes(pid, "VmHWM") for role, pid in pids.items()},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--postgres", action="store_true")
    options, first = parser.parse_args(), None
    with ExitStack() as stack:
        if options.postgres:
            stack.callback((postgres := Postgres(durable=True)).stop)
        for count in options.mails:
            result = work_off(count, postgres.new_database() if options.postgres else None)
            first = first or result
            ratio = round(result["seconds"] / first["seconds"], 2)
            print(json.dumps(result | {"time_to_first": ratio}), flush=True)


if __name__ == "__main__":
    main()
