"""What the pages cost on a large SQLite database, in processor time.

uv run python -m bench.pages
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from sqlalchemy import select

from sayso.store.tables import approvals, inbound
from tests.support.browser import Browser
from tests.support.in_process import InProcess
from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site

MAILS = 200_000
OPEN = 2000
PATHS = (
    *("/", "/next", "/mail", "/mail?reason=forwarded"),
    *("/cards", "/cards?q=nowhere", "/cards?status=failed"),
)


def fill(sayso):
    """Copies of one mail and its card, each with its own sender and record. The last ones wait."""
    sayso.receive()
    with sayso.services.database.write() as transaction:
        run = transaction.connection.execute
        mail, reply = (run(select(table)).one()._asdict() for table in (inbound, approvals))
        for start in range(100, MAILS + 100, 10_000):
            mails, replies = [], []
            for n in range(start, start + 10_000):
                address, conversation = f"customer{n}@home.example", f"in_{n:024x}"
                both = {"seq": n, "subject": f"Where is my order {n}?", "thread_key": str(n)}
                mails.append(mail | both | {"id": conversation, "request_id": str(n)})
                mails[-1] |= {
                    "sender": address,
                    "customer": address,
                    "approval_id": f"apr_{n:024x}",
                }
                replies.append(reply | both | {"id": f"apr_{n:024x}", "inbound_id": conversation})
                replies[-1] |= {"recipient_id": address}
            run(inbound.insert(), mails)
            run(approvals.insert(), replies)
        is_history = approvals.c.seq.between(100, MAILS + 100 - OPEN)
        run(approvals.update().where(is_history).values(status="expired"))


def least_ms(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return round(1000 * min(once() for _ in range(3)))


def main():
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with TemporaryDirectory() as folder:
        sayso = InProcess(Site(Path(folder), LocalMailbox(Path(folder))))
        fill(sayso)
        browser = Browser(sayso)
        for path in PATHS:
            print(f"{least_ms(lambda path=path: browser.read(path)):6} ms  {path}")
        print(f"{least_ms(lambda: browser.client.get('/live')):6} ms  /live")
        sayso.close()


if __name__ == "__main__":
    main()
