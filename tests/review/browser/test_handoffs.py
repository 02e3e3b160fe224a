"""The pages on which a person finishes what their agent has started, under axe-core."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.assistant.operations.calls import result
from tests.review.browser.pages import check
from tests.support.mailboxes import make_mailbox


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox("gmail", tmp_path, request)) as made:
        yield made


def test_connecting_a_mailbox(sayso, open_page):
    sayso.restart(agents={"inbox": {"operations": ["start_connection"]}})
    started = result(sayso.api("agent", "inbox:owner"), "start_connection")
    page = open_page("phone")
    page.goto("/credentials")
    check(page, "handoff-waiting")
    page.goto(urlsplit(started["url"]).path)
    check(page, "handoff-connection")
