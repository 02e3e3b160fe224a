"""Outside agents against the real processes, with mail that goes through Postfix."""

import random
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.support.installation import Installation
from tests.support.mailboxes import ServerMailbox
from tests.support.mcp_clients import over_http, over_stdio
from tests.support.paths import ROOT
from tests.support.site import Site
from tests.support.waiting import eventually

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def installation(tmp_path_factory, mail_servers):
    mailbox = ServerMailbox(mail_servers)
    site = Site(tmp_path_factory.mktemp("ways-in"), mailbox.without_proxies())
    site.configure(desks={})
    running = Installation(site).start("server", "courier")
    try:
        eventually(running.health, f"the server; see {running.log_file}")
        yield running
    finally:
        running.close()
        mailbox.close()


@pytest.fixture
def customer(installation, monkeypatch):
    monkeypatch.setenv("SAYSO_URL", installation.url)
    monkeypatch.setenv("SAYSO_TOKEN", installation.bot.token)
    customer = installation.new_customer()
    monkeypatch.setattr(sys, "argv", ["example", customer.address])
    return customer


@pytest.fixture
def in_background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.mark.parametrize("connect", [over_stdio, over_http])
def test_an_mcp_draft_arrives_only_after_approval_byte_for_byte(
    installation, customer, tmp_path, connect
):
    content = random.Random(5).randbytes(300_000) + b"\r\n.\r\n\n\x00"
    (tmp_path / "Maße.bin").write_bytes(content)
    digest = installation.command("attach", tmp_path / "Maße.bin").stdout.strip()
    mail = {"recipient_id": customer.address, "message_text": "Grüße", "attachments": [digest]}

    async def session():
        async with connect(installation.url, installation.bot.token) as client:
            draft = (await client.call_tool("create_message_draft", mail)).structured_content
            assert draft["summary"].startswith("Nothing was sent.")
            # The courier has had its chance once it has sent a later message.
            installation.reaches(installation.owner.approve(installation.bot.draft()), "sent")
            assert customer.inbox() == []
            installation.owner.approve(customer.card())
            waiting = {"id": draft["id"], "wait_seconds": 50, "until": "finished"}
            return (await client.call_tool("get_draft_status", waiting)).structured_content

    outcome = anyio.run(session)
    (arrived,) = eventually(customer.inbox)
    (attachment,) = arrived.iter_attachments()
    assert outcome["status"] == "sent"
    assert (attachment.get_filename(), attachment.get_content()) == ("Maße.bin", content)
    assert arrived.get_body().get_content().splitlines() == outcome["message_text"].splitlines()


def run_example(name):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_client_example_reports_an_edit(installation, customer, in_background, capsys):
    def review():
        installation.owner.decide("edit", customer.card(), {"message_text": "Here it is."})
        installation.owner.approve(customer.card())

    in_background(review)
    run_example("python_client.py")
    assert capsys.readouterr().out.endswith("Sent.\nowner changed the text to: Here it is.\n")
    (arrived,) = eventually(customer.inbox)
    assert [each.get_filename() for each in arrived.iter_attachments()] == ["invoice.csv"]


def test_the_langgraph_example_writes_again_after_a_rejection(
    installation, customer, in_background, capsys
):
    def review():
        installation.owner.decide("reject", customer.card(), {"note": "Be kinder"})
        installation.owner.approve(customer.card())

    in_background(review)
    run_example("langgraph_agent.py")
    assert capsys.readouterr().out == "Sent.\n"
    (arrived,) = eventually(customer.inbox)
    assert arrived.get_content().startswith("May we remind you")


def test_the_pydantic_ai_example_mends_a_refused_draft(
    installation, customer, in_background, capsys
):
    def model(messages, _):
        heard = messages[-1].parts[-1].content
        if heard == "Sent.":
            return ModelResponse([TextPart(heard)])
        to = customer.address if "no mail address" in heard else "Ada"
        mail = {"to": to, "subject": "Your parcel", "text": "It has left."}
        return ModelResponse([ToolCallPart("propose_mail", mail)])

    in_background(lambda: installation.owner.approve(customer.card()))
    example = runpy.run_path(str(EXAMPLES / "pydantic_ai_agent.py"))
    example["main"](FunctionModel(model), "Tell Ada that her parcel has left.")
    assert capsys.readouterr().out == "Sent.\n"
    assert [mail["Subject"] for mail in eventually(customer.inbox)] == ["Your parcel"]
