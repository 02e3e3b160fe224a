import pytest

from sayso.assistant.operations import OPERATIONS
from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site


@pytest.fixture
def site(tmp_path, mailbox, database_url):
    """Everyone owns `support`, and Sam alone `private`. The agent `inbox` may use both."""
    site = Site(tmp_path, mailbox, database_url)
    private = LocalMailbox(tmp_path).settings | {"address": "sam@shop.example", "owners": ["sam"]}
    granted = {"operations": list(OPERATIONS)}
    site.configure(
        mailboxes=site.settings["mailboxes"] | {"private": private},
        agents={"inbox": granted, "shop": granted | {"accounts": ["support"]}},
        policy={"approvers": ["owner", "sam"]},
    )
    return site
