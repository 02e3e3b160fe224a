"""`sayso ask`, the page and MCP, against real processes."""

from contextlib import closing

import anyio
import pytest

from sayso.assistant.access import NOTICE
from tests.support.commands import sayso_command
from tests.support.installation import Installation
from tests.support.llm import ScriptedLlm
from tests.support.mailboxes import LocalMailbox
from tests.support.mails import mail
from tests.support.mcp_clients import over_http
from tests.support.site import Site


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    site = Site(folder, LocalMailbox(folder))
    site.mailbox.deliver(mail("At noon.", subject="Lunch"))
    with closing(ScriptedLlm()) as llm:
        site.configure(
            desks={}, model=llm.settings(), agents={"inbox": {"mailboxes": {"owner": "support"}}}
        )
        with closing(Installation(site).start("all")) as sayso:
            sayso.llm = llm
            yield sayso.healthy()


def test_ask_needs_no_token_beside_the_state_folder_and_leaves_none(running):
    running.llm.answers = [("search_mail", {"words": "noon"}), "At noon [m1].\x1b[2J"]
    result = sayso_command(running.site, "ask", "--as", "owner", "When is lunch?")

    assert (result.status, result.err) == (0, "")
    assert result.out.startswith("At noon [m1].⟦U+001B⟧[2J\n\n[m1] “Lunch”, from ada@")
    without = sayso_command(running.site, "ask", "--as", "sam", "And me?")
    assert (without.status, without.out.startswith(NOTICE)) == (1, True)
    assert sayso_command(running.site, "token", "list").out.count("reviewer  revoked") == 2


def test_ask_exits_with_1_when_the_question_is_about_a_mailbox_that_it_did_not_read(running):
    running.llm.answers = ["There is nothing."]
    question = "What is new in the mailbox kim@shop.example?"
    assert sayso_command(running.site, "ask", "--as", "owner", question).status == 1


def test_ask_says_what_is_wrong(running):
    assert sayso_command(running.site, "ask", "--as", "owner", "--agent", "x", "Hi").status == 2
    running.llm.answers = [401]
    result = sayso_command(running.site, "ask", "--as", "owner", "Hi")
    assert (result.status, "Check `model.api_key`" in result.out) == (1, True)


def test_the_mailbox_tools_are_offered_over_mcp_only_where_granted(running):
    token = sayso_command(
        running.site, "token", "create", "--agent", "inbox", "--for", "owner"
    ).out.strip()

    async def session(token):
        async with over_http(running.url, token) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            return names, (
                await client.call_tool("search_mail", {"subject": "Lunch"})
            ).structured_content

    (granted, found), (plain, refusal) = (
        anyio.run(session, token),
        anyio.run(session, running.bot.token),
    )

    assert granted - plain == {"search_mail", "read_message", "read_thread"}
    assert ([each["subject"] for each in found["messages"]], refusal["code"]) == (
        ["Lunch"],
        "forbidden",
    )
