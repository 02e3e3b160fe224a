"""How long a search of the mail takes, from the words to the first page's conversations.

`uv run python -m bench.search [--mails 200000] [--postgres]`. Each mail has its own sender and
record, and with its reply 120 words, drawn by Zipf's law from 50,000.
"""

import argparse
import json
import logging
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from sqlalchemy import select

from sayso.gate.actor import Actor
from sayso.log import start_logging
from sayso.review.search import MailSearch, find_mail
from sayso.store.tables import inbound, search_entries
from sayso.store.text_search import Entry
from tests.support.in_process import InProcess
from tests.support.mailboxes import LocalMailbox
from tests.support.postgres import Postgres
from tests.support.site import Site

ROUNDS = 9
PAGE = 51
_AT_ONCE = 2000
_RANDOM = random.Random(0)
_SYLLABLES = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "er", "an")]
_MADE_UP = ("".join(_RANDOM.choices(_SYLLABLES, k=_RANDOM.randint(2, 4))) for _ in range(90_000))
WORDS = list(dict.fromkeys(_MADE_UP))[:50_000]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def fill(sayso, count):
    sayso.receive()
    database = sayso.services.database
    with database.read() as connection:
        mail = connection.execute(select(inbound)).one()._asdict()
    for start in range(2, count + 2, _AT_ONCE):
        rows, entries = [], []
        for n in range(start, start + _AT_ONCE):
            words = _RANDOM.choices(WORDS, cum_weights=_ZIPF, k=120)
            name = "Søren Müller" if n == 1000 else " ".join(_RANDOM.sample(WORDS[-2000:], 2))
            address, subject = f"{name.split()[0]}{n}@home.example", " ".join(words[:4])
            row = {"seq": n, "id": f"in_{n:024x}", "thread_key": str(n), "subject": subject}
            row |= {"sender": address, "customer": address, "request_id": str(500_000 + n)}
            row["received_at"] = mail["received_at"] - timedelta(minutes=5 * (count - n))
            row["outcome"] = "ignored" if n % 20 == 0 else "draft"
            rows.append(mail | row)
            entry = Entry.of((address, row["request_id"], subject), (name, *words))
            entries.append({"seq": n} | entry._asdict())
        with database.write() as transaction:
            transaction.connection.execute(inbound.insert(), rows)
            transaction.connection.execute(search_entries.insert(), entries)
    if not database.is_sqlite:  # As autovacuum would have.
        with database.read().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def searches(today):
    """The word of rank r is in about 10 / r of the mails."""
    return {
        "in every mail": {"q": WORDS[0]},
        "in 10%": {"q": WORDS[100]},
        "in 2%": {"q": WORDS[500]},
        "in 0.1%": {"q": WORDS[10_000]},
        "in none": {"q": "nirgendwö"},
        "three letters of a word": {"q": WORDS[500][:3]},
        "two letters, in none": {"q": "zq"},
        "one name": {"q": "soren MULLER"},
        "one address": {"q": "søren1000@home.example"},
        "one record": {"q": "#501234"},
        "common and rare": {"q": f"{WORDS[0]} {WORDS[10_000]}"},
        "three, each in 10%": {"q": " ".join(WORDS[100:103])},
        "common, by outcome": {"q": WORDS[0], "outcome": "ignored"},
        "rare, by outcome": {"q": WORDS[10_000], "outcome": "ignored"},
        "common, a year ago": {"q": WORDS[0], "until": today - timedelta(365)},
    }


def measure(sayso):
    for name, fields in searches(sayso.services.today()).items():
        search, times = MailSearch(**fields), []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            found = find_mail(sayso.services, Actor("reviewer", "owner"), search, PAGE)
            times.append(1000 * (time.perf_counter() - began))
        figures = {
            "median_ms": round(statistics.median(times), 1),
            "least_ms": round(min(times), 1),
        }
        print(json.dumps({"search": name, "found": len(found)} | figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=200_000)
    parser.add_argument("--postgres", action="store_true")
    options, url = parser.parse_args(), None
    start_logging("bench", logging.WARNING)
    with ExitStack() as stack:
        if options.postgres:
            stack.callback((postgres := Postgres()).stop)
            url = postgres.new_database()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sayso = stack.enter_context(closing(InProcess(Site(folder, LocalMailbox(folder), url))))
        fill(sayso, options.mails)
        measure(sayso)


if __name__ == "__main__":
    main()
