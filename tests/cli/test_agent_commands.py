import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pexpect
import pytest
from structlog.testing import capture_logs

from sayso.cli.commands.agents import address_in
from tests.support import commands
from tests.support.mails import ADA
from tests.support.waiting import eventually


def sayso_command(*arguments, **options):
    with capture_logs():  # The server is in this process, and would log to the same output.
        return commands.sayso_command(*arguments, **options)


def test_draft_prints_the_id_and_says_that_nothing_was_sent(served):
    options = ("--to", ADA, "--subject", "Hi", "--cc", "ben@customer.example")
    result = sayso_command(served.site, "draft", *options, typed="From a pipe")
    card = served.card()
    assert (result.status, result.out) == (0, f"{card['id']}\n")
    assert "Nothing has been sent" in result.err
    assert card["message_text"].startswith("From a pipe")
    assert (card["subject"], card["details"]["cc"]) == ("Hi", ["ben@customer.example"])


def test_a_draft_takes_a_reason_a_mail_and_a_deadline(served):
    claims = ("--reason", "Ada asked.", "--mail", "> Well?", "--deadline", "2999-01-04T17:00+01:00")
    sayso_command(served.site, "draft", "--to", ADA, "Hi", *claims)
    given = [served.card()[name] for name in ("agent_reason", "agent_mail", "deadline")]
    assert given == ["Ada asked.", "> Well?", "2999-01-04T16:00:00Z"]


def test_a_draft_takes_a_file_or_the_digest_that_attach_printed(served, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(name)
    digest = sayso_command(served.site, "attach", tmp_path / "a.txt").out.strip()
    files = ("--attach", digest, "--attach", tmp_path / "b.txt")
    record = json.loads(
        sayso_command(served.site, "draft", "--to", ADA, "Hi", *files, "--json").out
    )
    assert digest == sha256(b"a.txt").hexdigest()
    assert [each["filename"] for each in record["attachments"]] == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    ("action", "status", "words"), [("approve", 0, "Sent."), ("reject", 1, "Note: Too curt")]
)
def test_waiting_succeeds_only_if_the_message_was_sent(served, action, status, words):
    def review():
        served.owner.decide(action, eventually(served.owner.cards)[0], {"note": "Too curt"})
        served.run_until_idle()

    with ThreadPoolExecutor() as pool:
        pool.submit(review)
        result = sayso_command(served.site, "draft", "--to", ADA, "Hi", "--wait")
    assert result.status == status
    assert words in result.err


def test_a_wait_that_runs_out_fails_and_leaves_the_card(served):
    result = sayso_command(served.site, "draft", "--to", ADA, "Hi", "--timeout", 0)
    assert (result.status, result.out.strip()) == (1, served.card()["id"])


def test_a_mistake_is_one_line(served, tmp_path):
    for status, words, arguments in [
        (1, "Cannot read", ("attach", tmp_path / "missing.pdf")),
        (1, "no such account", ("draft", "--to", ADA, "Hi", "--account", "sales")),
        (2, "one JSON object", ("draft", "--to", ADA, "Hi", "--details", "[")),
        (2, "--deadline", ("draft", "--to", ADA, "Hi", "--deadline", "tomorrow")),
        (2, "--timeout", ("draft", "--to", ADA, "Hi", "--timeout", "nan")),
    ]:
        result = sayso_command(served.site, *arguments)
        assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
        assert words in result.err
    assert served.owner.cards() == []


def test_the_mcp_server_says_that_it_needs_a_token(local_site, monkeypatch):
    monkeypatch.delenv("SAYSO_TOKEN", raising=False)
    result = sayso_command(local_site, "mcp")
    assert (result.status, result.out) == (2, "")
    assert "SAYSO_TOKEN" in result.err


def test_the_address_comes_from_a_config_only_if_that_is_named(served, monkeypatch):
    monkeypatch.delenv("SAYSO_URL")
    monkeypatch.chdir(served.site.folder)
    assert sayso_command(served.site, "draft", "--to", ADA, "Hi").status == 0
    assert address_in(None) is None


@pytest.mark.parametrize(("name", "slip"), [("SAYSO_TOKEN", "0"), ("SAYSO_URL", "/mcp")])
def test_a_wrong_setting_is_named_by_its_variable(served, monkeypatch, name, slip):
    monkeypatch.setenv(name, os.environ[name] + slip)
    result = sayso_command(served.site, "draft", "--to", ADA, "Hi")
    assert (result.status, f"Set {name} " in result.err) == (1, True)


def test_asking_with_an_agents_token_left_in_the_shell_points_to_as(served):
    result = sayso_command(served.site, "ask", "Any news?")
    assert (result.status, "give --as PERSON" in result.err) == (1, True)


@pytest.mark.parametrize("choice", [(), ("--mailbox", "suport")])
def test_asking_with_no_mailbox_names_those_that_can_be_chosen(served, choice):
    result = sayso_command(served.site, "ask", "--as", "owner", *choice, "Any news?")
    assert result.out.startswith("No mailbox is connected.")
    assert result.err == "To choose, give --mailbox one of: support.\n"


@pytest.mark.parametrize(
    ("holder", "note"),
    [
        (("billing_bot",), "of 'billing-bot' do not apply"),
        (("Billing-Bot",), "of 'billing-bot' do not apply"),
        (("inbox",), "Without --for owner"),
        (("inbox", "--for", "owner"), ""),
        (("billing-bot",), ""),
        (("reporter",), ""),
    ],
)
def test_a_token_that_may_surprise_its_maker_comes_with_a_note(local_site, holder, note):
    agents = {"billing-bot": {"recipients": [ADA]}, "inbox": {"mailboxes": {"owner": "support"}}}
    local_site.configure(agents=agents)
    result = sayso_command(local_site, "token", "create", "--agent", *holder)
    assert (result.status, len(result.out.split())) == (0, 1)
    assert (note in result.err, bool(result.err)) == (True, bool(note))


def test_a_reviewers_token_is_not_put_into_an_mcp_clients_settings(local_site):
    result = sayso_command(local_site, "token", "create", "--reviewer", "owner", "--mcp", "http")
    assert (result.status, result.out) == (2, "")


def test_the_mcp_server_tells_a_person_at_a_terminal_what_it_waits_for(served):
    with pexpect.spawn(sys.executable, ["-m", "sayso", "mcp"], timeout=120) as terminal:
        terminal.expect_exact("--mcp stdio")
        terminal.sendeof()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
