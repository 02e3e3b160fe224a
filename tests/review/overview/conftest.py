import pytest

from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private").mkdir()
    mailbox = LocalMailbox(tmp_path / "private")
    mailbox.settings |= {"path": "private/inbox", "outbox": "private/outbox"}
    return mailbox


@pytest.fixture
def site(tmp_path, mailbox, private, database_url):
    """Everyone owns `support`. Sam alone owns `payroll`, whose desk `wages` asks `salaries`."""
    site = Site(tmp_path, mailbox, database_url)
    settings = site.settings
    payroll = private.settings | {"address": "payroll@shop.example", "owners": ["sam"]}
    wages = {"mailbox": "payroll", "records": "salaries", "approvers": ["sam"]}
    site.configure(
        mailboxes=settings["mailboxes"] | {"payroll": payroll},
        records=settings["records"] | {"salaries": dict(settings["records"]["requests"])},
        desks=settings["desks"] | {"wages": wages},
        policy={"approvers": ["owner", "sam"]},
    )
    return site
