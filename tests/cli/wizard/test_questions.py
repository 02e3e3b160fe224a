"""Flags, the gate, Telegram, working hours, the LLM, OAuth, and passwords in the wrong place."""

import json
import re
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest

from sayso.inbox.server_services import ServerServices
from sayso.review.chat.bot import open_adapters
from sayso.review.chat.people import People
from sayso.roles import Role
from tests.cli.wizard.newcomer import ABOUT_PLAYBOOKS, ADDRESS, UNTESTED
from tests.support.commands import sayso_command
from tests.support.emulators.gmail import CLIENT_ID, CLIENT_SECRET
from tests.support.emulators.sheets import OWNER, SPREADSHEET, TAB, Sheets
from tests.support.emulators.telegram import TOKEN, TelegramEmulator
from tests.support.llm import ScriptedLlm
from tests.support.mail_servers import PASSWORD
from tests.support.mailboxes import consent_in_a_browser
from tests.support.waiting import eventually

GATE = (*UNTESTED, "--gate")

SHEET_ROWS = [["Order", "Email", "Status"], ["5120", "kim@customer.example", "packed"]]

DATABASE_ADDRESSES = [
    "postgresql://shop:Tr0ub4dor@db.shop.example:5432/orders",
    "mysql+pymysql://shop:p@ss/w ord#Tr0ub4dor@db.shop.example/orders",
    "jdbc:postgresql://db.shop.example/orders?user=shop&password=Tr0ub4dor",
    "shop:Tr0ub4dor@db.shop.example/orders",
    "Server=db.shop.example;Uid=shop;Pwd=Tr0ub4dor",
    "https://Tr0ub4dor@api.shop.example/orders",
]


@pytest.fixture
def tested(mail_servers):
    """The flags of a mailbox that works."""
    imap = f"imaps://localhost:{mail_servers.imap_port}"
    smtp = f"smtp://localhost:{mail_servers.submission_port}"
    return ("--address", ADDRESS, "--imap", imap, "--smtp", smtp, "--ca-file", mail_servers.ca_file)


@pytest.fixture
def telegram(web):
    with closing(TelegramEmulator()) as emulator:
        web.emulated["api.telegram.org"] = emulator.url
        yield emulator


@pytest.mark.parametrize(
    ("flags", "password", "named"),
    [
        (["--gate"], PASSWORD, "Give --address"),
        (UNTESTED, PASSWORD, "Give --records or --gate"),
        (GATE, None, "Give --password-file or MAIL_PASSWORD"),
        (["--gate", "--address", ADDRESS], PASSWORD, "Give --imap"),
        (["--gate", "--address", ADDRESS, "--imap", "localhost:993"], PASSWORD, "Give --smtp"),
        (["--gate", "--address", "shop@outlook.com"], None, "Give --client-id"),
        ([*GATE, "--telegram"], PASSWORD, "Give --telegram-token-file or TELEGRAM_TOKEN"),
        ([*GATE, "--password-file", "hunter2"], None, "--password-file: cannot read"),
        ([*GATE, "--records", "orders.csv"], PASSWORD, "takes no --records"),
        ([*GATE, "--playbooks", "question"], PASSWORD, "takes no --playbooks"),
        ([*GATE, "--hours", "sometimes"], PASSWORD, "--hours: Write days and hours"),
        ([*GATE, "--time-zone", "Europe/Berln"], PASSWORD, "Did you mean 'Europe/Berlin'?"),
        ([*GATE, "--listen", "8470"], PASSWORD, "--listen: Write a host and a port"),
        ([*GATE, "--reviewer", "a:b"], PASSWORD, "--reviewer: A name holds"),
        ([*GATE, "--dns-server", "dns.example"], PASSWORD, "--dns-server: Write an IP address"),
        ([*GATE, "--from-name", "a\nBcc: b"], PASSWORD, "--from-name: An answer is one line"),
        ([*GATE, "--from-name", "a" * 4001], PASSWORD, "4,000 characters at most"),
        ([*GATE, "--llm", "openai"], PASSWORD, "--llm: It does not go with the other answers"),
    ],
)
def test_without_a_terminal_a_missing_or_wrong_answer_names_its_flag(
    newcomer, flags, password, named
):
    result = newcomer.scripts(*flags, password=password)
    assert (result.status, result.out, newcomer.files) == (2, "", [])
    assert named in result.err.splitlines()[-1]
    assert "hunter2" not in result.err


def test_no_input_asks_nothing_at_a_terminal(newcomer):
    flags = (
        *GATE,
        "--no-input",
        "--password-file",
        newcomer.has("pw", "pä ss\r\n".encode("utf-16")),
    )
    assert newcomer.types(flags=flags).status == 0
    assert newcomer.mailbox.password_to("read") == "pä ss"


def test_the_gate_alone_ends_with_an_agents_token_and_its_clients_settings(newcomer):
    result = newcomer.types(PASSWORD, "none", "Ada", "", flags=UNTESTED)
    config, token = newcomer.config(), result.out.strip()
    assert (config.desks, config.records, newcomer.mailbox.signature) == ({}, {}, "")
    services = ServerServices(config)
    with closing(services.database):
        assert services.identify(token, ["agent"]).holder == "my-agent"
    client = json.loads(re.search(r"(?ms)^\{.*^\}", result.err)[0])["mcpServers"]["sayso"]
    assert client["env"] == {"SAYSO_URL": config.server.url, "SAYSO_TOKEN": token}
    assert f"{config.server.url}/mcp --header 'Authorization: Bearer {token}'" in result.said
    assert "backtest" not in result.said


def test_a_script_gets_the_token_on_standard_output_alone(newcomer, monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", "1:of-another-program")
    result = newcomer.scripts(*GATE, "--agent", "helper")
    assert re.fullmatch(r"sayso_\w+\n", result.out)
    assert (result.out.strip() in result.err, newcomer.config().telegram) == (False, None)


def test_the_owner_is_enrolled_in_telegram_by_the_link(newcomer, tested, telegram):
    def press_start():
        link = eventually(lambda: re.search(r"t\.me/shop_review_bot\?start=(\w{64})", shown()))
        telegram.say("5005", "5005", "hello")  # A stranger, who has no link.
        telegram.say("1001", "1001", f"/start {link[1]}")

    def shown():
        return getattr(sys.stdout, "getvalue", str)()

    threading.Thread(target=press_start, daemon=True).start()
    answers = (PASSWORD, "none", "", "not a token", "1:wrong", f" {TOKEN} ", "")
    result = newcomer.types(*answers, flags=tested)
    assert "This is not a token" in result.said
    assert "Telegram refuses the token" in result.said
    services = ServerServices(newcomer.config())
    with closing(services.database), closing(open_adapters(services.config)[0]) as adapter:
        assert People(services, adapter).accounts() == {"owner": "1001"}
    assert telegram.answers[-1].startswith("You now review as owner.")
    assert telegram.updates == []


def test_a_bot_that_another_program_polls_is_not_waited_for(newcomer, tested, telegram):
    telegram.fail("second_poller", method="getUpdates")
    result = newcomer.types(PASSWORD, "none", "", TOKEN, "", flags=tested)
    assert (result.status, "Check that no other program uses it" in result.said) == (0, True)


def test_a_script_gets_the_link_and_does_not_wait(newcomer, tested, telegram, monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", TOKEN)
    result = newcomer.scripts(*tested, "--records", newcomer.has(), "--telegram")
    assert re.fullmatch(r"https://t\.me/shop_review_bot\?start=\w{64}\n", result.out)
    assert {method for method, _ in telegram.requests} == {"getMe"}


@pytest.mark.parametrize(
    ("typed", "days", "zone"),
    [
        ("", {}, "Europe/Lisbon"),
        ("america/chicago", {}, "America/Chicago"),
        ("Mon-Fri 9-17 UTC", {"mon-fri": "9:00-17:00"}, "UTC"),
        ("Monday to Friday: 8:30am to 5 pm", {"monday-friday": "8:30-17:00"}, "Europe/Lisbon"),
        ("daily 6pm to 12am", {"mon-sun": "18:00-24:00"}, "Europe/Lisbon"),
        (
            "mon, wed 9-12, 13-17; sat 10-14, sat 15-16 Asia/Tokyo",
            {"mon, wed": "9:00-12:00, 13:00-17:00", "sat": "10:00-14:00, 15:00-16:00"},
            "Asia/Tokyo",
        ),
    ],
)
def test_working_hours_are_read_as_people_write_them(newcomer, typed, days, zone):
    newcomer.scripts(*UNTESTED, "--records", newcomer.has(), "--hours", typed)
    hours = newcomer.config().working_hours
    assert (hours.days, hours.time_zone) == (days, zone)


def test_unclear_hours_are_asked_for_again_and_a_closed_desk_is_pointed_out(newcomer):
    other_day = ("thu", "sun")[datetime.now(UTC).weekday() in (2, 3, 4)]
    hours = ("mon-fri 9-5", "9-17", "mo 9-17", "sat 9-17 Mars/Base", f"{other_day} 9-17")
    result = newcomer.types(PASSWORD, newcomer.has(), "", "", "", *hours, "", flags=UNTESTED)
    assert "Use the 24-hour clock" in result.said
    assert "It is outside your working hours now" in result.said


def test_a_machine_with_no_known_zone_gets_utc(newcomer, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    newcomer.scripts(*UNTESTED, "--records", newcomer.has())
    assert newcomer.config().working_hours.time_zone == "UTC"


def test_the_llm_is_offered_with_what_is_known_of_it_and_the_default_is_no(newcomer):
    result = newcomer.types(PASSWORD, newcomer.has(), *[""] * 5, flags=UNTESTED)
    assert "No hosted LLM has been measured" in result.said
    assert (newcomer.config().model, newcomer.config().desks["main"].uses_model) == (None, False)


def test_an_llm_is_tried_and_only_the_wrong_key_is_typed_again(newcomer, tested):
    with closing(ScriptedLlm()) as server:
        server.answers = [401, "Hello."]
        first = ("openai-c", "my-model", "localhost", server.url, "wrong")
        answers = (PASSWORD, newcomer.has(), "", "", "", "", *first, "openai-c", "", "", "k3y")
        result = newcomer.types(*answers, flags=tested)
    config = newcomer.config(Role.AGENT)
    assert "status 401" in result.said
    assert (config.model.api_key.get_secret_value(), config.model.base_url) == ("k3y", server.url)
    assert config.desks["main"].classifier == "model"
    assert "customer.example" not in json.dumps(server.requests)


def test_without_the_extra_an_llm_is_described_and_cannot_be_chosen(newcomer, monkeypatch):
    monkeypatch.setattr("sayso.processes.agent.models.find_spec", lambda _: None)
    asked_for = newcomer.types(flags=("--llm", "openai"))
    assert (asked_for.status, ".[llm]" in asked_for.said) == (2, True)
    result = newcomer.types(PASSWORD, newcomer.has(), *[""] * 4, flags=UNTESTED)
    assert "`llm` extra, which is not installed" in result.said


def test_a_google_sheet_needs_no_service_account(newcomer, web):
    def paste():
        query = re.findall(r"https://accounts\.google\.com/\S+?(\?\S+)", sys.stderr.getvalue())[-1]
        return consent_in_a_browser(f"{sheets.url}/authorize{query}")

    with closing(Sheets()) as sheets:
        web.emulated = dict.fromkeys(("sheets.googleapis.com", "oauth2.googleapis.com"), sheets.url)
        sheets.set_rows(SHEET_ROWS)
        link = f"https://docs.google.com/spreadsheets/d/{SPREADSHEET}/edit"
        answers = (PASSWORD, link, "", CLIENT_ID, CLIENT_SECRET, OWNER, paste, TAB, *[""] * 5)
        result = newcomer.types(*answers, flags=UNTESTED)
        check = sayso_command(newcomer, "records", "check")

    assert (result.status, check.status, "5120" in check.out) == (0, 0, True)
    assert re.search("forbid.*Google Sheets API.*privacy policy", result.said)
    assert CLIENT_SECRET not in result.said + newcomer.config_file.read_text()


def test_the_steps_for_microsoft_name_the_directory_and_the_consent(newcomer):
    flags = ("--address", "shop@outlook.com", "--gate", "--no-check")
    result = newcomer.types("reads", "sends", *[""] * 3, flags=flags)
    assert re.search("Azure sign-up.*Grant admin consent", result.said)


@pytest.mark.parametrize("address", DATABASE_ADDRESSES)
def test_a_script_is_told_that_records_must_be_a_file(newcomer, address):
    result = newcomer.scripts(*UNTESTED, "--records", address)
    assert (result.status, "file" in result.said) == (2, True)
    assert "Tr0ub4dor" not in result.out + result.err


@pytest.mark.parametrize("address", DATABASE_ADDRESSES)
def test_a_person_is_not_offered_the_address_as_the_next_default(newcomer, address):
    flags = (*UNTESTED, "--records", address)
    result = newcomer.types(PASSWORD, newcomer.has(), *[""] * 5, flags=flags)
    assert (result.status, "Tr0ub4dor" in result.out + result.err) == (0, False)


def test_doctor_does_not_take_half_a_password_for_the_databases_host(newcomer):
    address = "postgresql://shop:p@Tr0ub4dor@127.0.0.1/sayso"
    newcomer.config_file.write_text(f"reviewers: {{owner: {{}}}}\ndatabase: {address}\n")
    result = sayso_command(newcomer, "doctor")
    assert "%40" in result.out + result.err
    assert "Tr0ub4dor" not in result.out + result.err


@pytest.mark.parametrize("address", DATABASE_ADDRESSES)
def test_an_address_given_without_its_flag_is_not_repeated(newcomer, address):
    result = sayso_command(newcomer, "init", address, "orders.csv")
    assert (result.status, "unexpected extra argument" in result.err) == (2, True)
    assert ("Tr0ub4dor" in result.out + result.err, "orders.csv" in result.err) == (False, True)


@pytest.mark.parametrize(
    ("typed", "stored"), [("", "leave"), ("Mark read", "mark_read"), ("a", "archive")]
)
def test_filing_answered_mail_is_offered(newcomer, typed, stored):
    flags = (*UNTESTED, "--records", newcomer.has(), "--from-name", "", "--hours", "always")
    flags += ("--no-telegram", "--llm", "no")
    newcomer.types(PASSWORD, "yes", typed, flags=flags, skipped=(*ABOUT_PLAYBOOKS, "Its HTTPS"))
    assert newcomer.mailbox.answered_mail == stored
