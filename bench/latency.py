"""Mail to card, and Approve to delivered, with real processes on Dovecot and Postfix.

Run it as root from the checkout: `uv run python -m bench.latency [--mails N] [--postgres]`.
Each time is set beside what the mail servers need for the same step without Sayso.
"""

import argparse
import json
import smtplib
import statistics
import sys
import time
from contextlib import ExitStack

from bench.installation import installed
from tests.support.mail_servers import PASSWORD
from tests.support.mails import mail, raw_of

WARM_UP = 3


def seconds_until(start, is_done):
    began = time.perf_counter()
    start()
    while not is_done():
        if time.perf_counter() - began > 60:
            sys.exit("Gave up after a minute.")
        time.sleep(0.005)
    return time.perf_counter() - began


def has_mail(servers, address):
    return any(servers.maildir(address).glob("new/*"))


def through_sayso(sayso, servers, customer):
    question = raw_of(customer.mail())
    to_card = seconds_until(
        lambda: servers.deliver(sayso.mailbox.address, question), sayso.owner.cards
    )
    card = customer.card()
    delivered = seconds_until(
        lambda: sayso.owner.approve(card), lambda: has_mail(servers, customer.address)
    )
    return to_card, delivered


def servers_alone(servers, number):
    """Times the servers alone: mail to an idling IMAP client, and submission to delivery."""
    address = f"idler{number}@shop.example"
    with servers.imap(address) as client:
        client.select_folder("INBOX", readonly=True)
        client.idle()
        noticed = seconds_until(
            lambda: servers.deliver(address, raw_of(mail())), lambda: client.idle_check(5)
        )
        client.idle_done()
    recipient = f"alone{number}@customer.example"

    def submit():
        with smtplib.SMTP("127.0.0.1", servers.submission_port, "shop.example") as smtp:
            smtp.starttls(context=servers.tls)
            smtp.login(address, PASSWORD)
            smtp.sendmail(address, [recipient], raw_of(mail()))

    return noticed, seconds_until(submit, lambda: has_mail(servers, recipient))


def p95_ms(samples):
    return round(statistics.quantiles(samples, n=20, method="inclusive")[-1] * 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=100)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        sayso = installed(stack, postgres=options.postgres)
        servers = sayso.mailbox.servers
        customers = [sayso.new_customer() for _ in range(WARM_UP + options.mails)]
        sayso.start("all").healthy()
        rows = [
            (*through_sayso(sayso, servers, customer), *servers_alone(servers, number))
            for number, customer in enumerate(customers)
        ]
        if any(len(customer.inbox()) != 1 for customer in customers):
            sys.exit("A customer did not get exactly one reply.")
    to_card, delivered, noticed, submitted = map(p95_ms, zip(*rows[WARM_UP:], strict=True))
    for step, ours, alone in (
        ("mail to card", to_card, noticed),
        ("approve to delivered", delivered, submitted),
    ):
        figures = {"p95_ms": ours, "servers_alone_p95_ms": alone, "ratio": round(ours / alone, 2)}
        print(json.dumps({"step": step, "mails": options.mails} | figures))


if __name__ == "__main__":
    main()
