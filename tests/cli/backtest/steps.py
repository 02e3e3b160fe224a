import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from tests.support.commands import sayso_command
from tests.support.mails import ADA, SHOP, mail, raw_of

THEN = datetime(2024, 3, 20, 12, tzinfo=UTC)
BEN = "ben@customer.example"
BENS_QUESTION = "Hello, what is the status of request 1043?"
REFUND = "I want my money back. Please refund me."
FOLLOW_UP = "Hello, is there any news on my request?"


def on(days=0, hours=0, minutes=0):
    """A Date header, so long after a day in the past."""
    return format_datetime(THEN + timedelta(days=days, hours=hours, minutes=minutes))


def asked(*text, Date=None, **headers):
    return mail(*text, Date=Date or on(), **headers)


def answered(question, text="It ships on Monday.", **headers):
    usual = {"sender": SHOP, "to": ADA, "replying_to": question, "Date": on(hours=3)}
    return mail(text, **(usual | headers))


def save_mbox(path, *mails, separator=b"From - Wed Mar 20 12:00:00 2024"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(b"%s\r\n%s\r\n" % (separator, raw_of(each)) for each in mails))
    return path


def run(site, *arguments):
    return sayso_command(site, "backtest", *arguments, "--out", site.folder / "report.html")


def backtest(site, *arguments, status=0):
    """Its JSON, with the mails oldest first."""
    result = run(site, *arguments, "--json")
    assert result.status == status, result.err
    found = json.loads(result.out)
    return found | {"mails": found["mails"][::-1]}


def judged(site, *mails):
    return backtest(site, save_mbox(site.folder / "export.mbox", *mails))["mails"]


def subjects(found):
    return sorted(each["subject"] for each in found["mails"])
