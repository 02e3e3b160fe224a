"""Each fault is named with its fix, and hides no other."""

import shutil
import socket
import threading
from collections import namedtuple
from contextlib import closing
from types import SimpleNamespace

import pytest

from sayso.cli.hosting.env_files import write_env_files
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.supervisor import environments
from sayso.roles import Role
from tests.support.chats import KINDS, Chat
from tests.support.commands import sayso_command
from tests.support.emulators.json_api import Order
from tests.support.emulators.tool_server import ToolServer
from tests.support.in_process import InProcess
from tests.support.installation import Installation
from tests.support.llm import ScriptedLlm
from tests.support.mailboxes import GmailMailbox
from tests.support.record_files import save
from tests.support.record_sources import Shopify
from tests.support.site import Site
from tests.support.waiting import eventually, free_port


@pytest.fixture
def site(tmp_path, mailbox, sqlite_url):
    return private(Site(tmp_path, mailbox))


@pytest.fixture(autouse=True)
def model_loaded_once(language_model, monkeypatch):
    monkeypatch.setattr(LocalClassifier, "load", lambda **_: language_model)


def private(site):
    (site.folder / ".env").chmod(0o600)
    return site


def doctor(site):
    """The exit status, and by part what did not pass."""
    result = sayso_command(site, "doctor")
    found = {"ok": {}, "warn": {}, "FAIL": {}}
    for line in result.out.splitlines():
        verdict, rest = line.split(maxsplit=1)
        part, _, words = rest.partition(": ")
        found[verdict][part] = found[verdict].get(part, "") + words
    assert result.status == bool(found["FAIL"])
    return Checkup(*found.values())


Checkup = namedtuple("Checkup", "passed warnings failures")


def test_a_sound_installation_passes_every_check(site):
    passed, warnings, failures = doctor(site)
    parts = "config, keys, database, server, address, mailbox support, records requests, desk main"
    assert (list(passed), warnings, failures) == ([*parts.split(", "), "classifier"], {}, {})


def test_a_mailbox_is_tried_both_ways_and_nothing_is_sent(tmp_path, server_mailbox):
    site = Site(tmp_path, server_mailbox)
    assert "One password both reads and sends" in doctor(site).warnings["mailbox support"]

    site.configure(mailbox={"smtp_password": "wrong"})
    found = doctor(site)

    assert "can be read" in found.passed["mailbox support"]
    assert "Check `username` and `smtp_password`" in found.failures["mailbox support"]
    assert server_mailbox.smtp.attempts == 0


def test_a_mailbox_that_was_never_connected_names_the_command(tmp_path):
    with closing(GmailMailbox()) as mailbox:
        site = Site(tmp_path, mailbox)
        assert "`sayso connect support`" in doctor(site).failures["mailbox support"]
        mailbox.connect(site)
        assert (doctor(site).failures, mailbox.send_requests) == ({}, 0)


def test_a_shop_that_hides_its_old_orders_is_warned_of(site, request):
    (shop := Shopify(request)).hold(Order("#2041"))
    shop.server.scopes = ["read_orders"]
    site.configure(records={"requests": {"kind": "shopify"} | shop.keys})
    assert "`read_all_orders`" in doctor(site).warnings["records requests"]


def test_an_mcp_server_is_asked_for_its_tools_and_none_is_called(site):
    server = ToolServer(site.folder)
    site.configure(accounts={"billing": server.settings(tools=["refund"])})
    assert "offers refund" in doctor(site).passed["account billing"]

    site.configure(accounts={"billing": server.settings(tools=["refnud"])})
    assert "'refnud'" in doctor(site).failures["account billing"]
    site.configure(accounts={"billing": server.settings(command=["no-such-program"])})
    assert "`command`" in doctor(site).failures["account billing"]
    assert server.calls == []


def test_only_the_courier_gets_an_mcp_servers_secrets(site, monkeypatch):
    secrets = {"IN_COMMAND", "IN_ENV", "IN_URL", "IN_HEADER"}
    for name in secrets:
        monkeypatch.setenv(name, "secret")
    command = {"command": ["billing", "${IN_COMMAND}"], "env": {"KEY": "${IN_ENV}"}}
    url = {"url": "https://mcp.example/${IN_URL}", "secret_headers": {"X-Key": "${IN_HEADER}"}}
    mcp = {"kind": "mcp", "tools": ["refund"]}
    site.configure(accounts={"local": mcp | command, "remote": mcp | url})

    run = {role: secrets & given.keys() for role, given in environments(site.config_file).items()}
    compose = {Role(f.stem): set(names) for f, names in write_env_files(site.config_file).items()}

    assert run == compose == {Role.SERVER: set(), Role.AGENT: set(), Role.COURIER: secrets}


def test_a_shop_account_may_not_share_the_credential_that_reads(site):
    site_url = f"http://127.0.0.1:{site.port}"  # It is refused before anything is asked.
    shop = {"kind": "shopify", "shop": "the-shop", "token": "one", "api_url": site_url}
    site.configure(records={"requests": shop}, accounts={"shop": shop})
    result = sayso_command(site, "run")
    assert (result.status, "the credential of records.requests" in result.err) == (2, True)


def test_one_failure_hides_no_other(site):
    doctor(site)
    (site.folder / "state/keys/server/signing.key").write_text("damaged")
    site.configure(database=f"postgresql://nobody@127.0.0.1:{free_port()}/none")
    site.records_file.unlink()

    with socket.create_server(("127.0.0.1", site.port)) as other_program:
        threading.Thread(target=lambda: other_program.accept()[0].close(), daemon=True).start()
        found = doctor(site)

    fixes = {
        "keys": "Restore it from a backup",
        "database": "Check `database`",
        "server": "change `server.listen`",
        "records requests": "`path`",
    }
    assert list(found.failures) == list(fixes)
    assert [part for part, fix in fixes.items() if fix not in found.failures[part]] == []
    assert {"mailbox support", "desk main", "classifier"} <= set(found.passed)


def test_a_file_that_is_no_database_is_reported_once(site):
    (site.folder / "state/sayso.db").write_bytes(b"not a database" * 100)
    assert list(doctor(site).failures) == ["database"]


def test_a_bad_config_is_bad_usage(site):
    site.configure(mailbox={"adress": "a@shop.example"})
    result = sayso_command(site, "doctor")
    assert (result.status, result.out, "address" in result.err) == (2, "", True)


def test_a_changed_audit_log_fails_with_what_to_do(site):
    sayso_command(site, "token", "create", "--agent", "bot")
    site.tamper("UPDATE audit SET actor = 'someone'")
    assert "restore a backup" in doctor(site).failures["database"]


def test_it_warns_of_what_works_but_will_surprise(site, monkeypatch):
    site.folder.chmod(0o755)
    (site.folder / ".env").chmod(0o644)
    site.add_record("1042", "twin@customer.example")
    site.add_record("1044", "")
    sayso_command(site, "pause")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))

    _, warnings, failures = doctor(site)

    assert failures == {}
    assert "chmod o-r" in warnings["config"]
    assert "`sayso resume`" in warnings["database"]
    assert "5 MB left" in warnings["database"]
    assert "Duplicate ids: 1 (1042). No contact: 1 (1044)." in warnings["records requests"]


def test_it_says_what_a_playbook_lacks_and_which_help_pages_are_left_out(site):
    (site.folder / "help").mkdir()
    save(site.folder / "help/faq.md", "## Gift wrapping\nWe wrap gifts for free.\n")
    save(site.folder / "help/terms.docx", "PK")
    site.configure(desk={"answers": "help", "playbooks": {"return": {}, "invoice": {}}})

    found = doctor(site)

    assert "help pages have 1 passage" in found.passed["desk main"]
    for lack in ("terms.docx", "`within_days`", "`instructions`", "`delivered_on`", "`invoice`"):
        assert lack in found.warnings["desk main"]


@pytest.mark.parametrize("command", [["doctor"], ["run"], ["triage", "."]])
def test_help_pages_that_are_not_there_are_named(site, command):
    site.configure(desk={"answers": "faq.md"})
    result = sayso_command(site, *command)
    assert result.status != 0
    assert "faq.md: No such file or directory. Check `answers`" in result.out + result.err


def test_records_that_have_lost_most_of_their_rows_fail(site):
    for number in range(2000, 2010):
        site.add_record(str(number), "ada@customer.example")
    with closing(InProcess(site)) as sayso:
        sayso.run_desk()
    del site.rows[2:]
    site.save_records()
    assert "`sayso records accept" in doctor(site).failures["records requests"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_bot_needs_a_good_token_and_someone_to_talk_to(site, kind):
    with closing(Chat(kind)) as chat:
        chat.join(site, reviewers=())
        assert "`sayso enrol`" in doctor(site).warnings[kind]
        chat.join(site)
        assert kind not in doctor(site).warnings
        chat.service.fail("revoked")
        assert "token`" in doctor(site).failures[kind]


def test_the_llm_is_asked_once_and_gets_no_mail(site):
    with closing(ScriptedLlm()) as llm:
        site.configure(model=llm.settings())
        llm.answers = ["ready"]
        assert ("model" in doctor(site).passed, len(llm.requests)) == (True, 1)
        llm.answers = [401]
        assert "`model.api_key`" in doctor(site).failures["model"]


def test_beside_a_running_sayso_its_port_is_no_fault(site):
    with closing(Installation(site).start("server")) as running:
        eventually(running.health)
        assert "Not working: agent, courier" in doctor(site).warnings["server"]
