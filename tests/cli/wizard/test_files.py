"""What `sayso init` writes, and what it leaves alone."""

import json
import os
import re
import socket
import stat
from contextlib import suppress

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.cli.wizard import plan
from sayso.cli.wizard.dialogue import existing_file
from sayso.cli.wizard.plan import config_text
from sayso.records import open_sources
from tests.cli.wizard.newcomer import ORDERS, UNTESTED
from tests.support.mail_servers import PASSWORD

DESK = (*UNTESTED, "--records", "orders.csv")


@pytest.mark.parametrize("name", ["sayso.yaml", ".env"])
def test_an_existing_file_is_named_before_any_question_and_left_as_it_is(newcomer, name):
    newcomer.has(name, "mine")
    result = newcomer.types()
    assert (result.status, f"{name} exists" in result.said) == (2, True)
    assert (newcomer.files, (newcomer.folder / name).read_text()) == ([name], "mine")


def test_a_link_that_leads_nowhere_is_not_written_through(newcomer):
    (newcomer.folder / ".env").symlink_to(newcomer.folder / "elsewhere")
    assert (newcomer.types().status, newcomer.files) == (2, [".env"])


def test_a_config_that_appears_meanwhile_is_kept_and_ours_are_taken_back(newcomer):
    result = newcomer.types(
        PASSWORD, "none", "", lambda: newcomer.has("sayso.yaml", "mine") and "", flags=UNTESTED
    )
    assert (result.status, newcomer.files) == (1, ["sayso.yaml"])
    assert newcomer.config_file.read_text() == "mine"


@pytest.mark.parametrize("ending", [KeyboardInterrupt, EOFError])
@pytest.mark.parametrize("answered", [0, 2, 6])
def test_leaving_at_a_question_leaves_nothing(newcomer, ending, answered):
    newcomer.config_file = newcomer.folder / "new" / "sayso.yaml"
    answers = (PASSWORD, newcomer.has(), "", "", "", "")[:answered]
    result = newcomer.types(*answers, ending(), flags=UNTESTED)
    assert (result.status, newcomer.files) == (1, ["orders.csv"])
    assert result.said.endswith("Nothing was written.")


def test_ctrl_c_between_two_files_leaves_neither_nor_their_folder(newcomer, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    newcomer.config_file = newcomer.folder / "new" / "shop" / "sayso.yaml"
    monkeypatch.setattr(plan, "json_schema", interrupt)
    assert (newcomer.scripts(*UNTESTED, "--gate").status, newcomer.files) == (1, [])


def test_the_secrets_are_private_whatever_the_umask(newcomer):
    before = os.umask(0)
    try:
        newcomer.has()
        newcomer.scripts(*DESK)
    finally:
        os.umask(before)
    assert stat.S_IMODE((newcomer.folder / ".env").stat().st_mode) == 0o600
    assert newcomer.files == [".env", "orders.csv", "sayso.schema.json", "sayso.yaml"]


@pytest.mark.parametrize(
    "password",
    [" a $b ${HOME} #c ", "it's \"q\" \\' `x` \\n\\", "pä€\t😀\x85\u2028", "0123", "null"],
)
def test_any_password_comes_back_as_it_was_typed(newcomer, password):
    flags = (*DESK, "--telegram-token-file", newcomer.has("token", "1:a\r\n"), "--llm", "no")
    newcomer.has()
    newcomer.types(password, "", "", "", flags=flags)
    assert newcomer.mailbox.password_to("read") == password
    assert newcomer.config().telegram.token.get_secret_value() == "1:a"


@pytest.mark.parametrize("text", ["${MAIL_PASSWORD}", "null", "a: b # [c] *d 'e' \"f\" \\", "~"])
def test_names_headers_and_paths_stay_text(newcomer, text):
    header = '"{}"'.format(text.replace('"', '""') + " x" * (text == "null"))
    file = newcomer.has(f"{text}.csv", ORDERS.replace("Status", header))
    newcomer.scripts(*UNTESTED, "--records", file, "--from-name", text, "--status-column", "4")
    assert (newcomer.mailbox.from_name, newcomer.mailbox.signature) == (text, text)
    assert open_sources(newcomer.config())["orders"].lookup("1042")[0].status == "shipped"


@settings(max_examples=60)
@given(st.text() | st.from_regex(r"[\w:+ -]{1,12}", fullmatch=True) | st.just("2026-13-45"))
def test_any_text_is_the_same_text_in_yaml(text):
    sections = {"records": {"id": text, "contacts": [text, text]}}
    assert yaml.safe_load(config_text(sections)) == sections


def test_the_config_fits_the_schema_beside_it_and_so_do_its_suggestions(newcomer):
    newcomer.has()
    newcomer.scripts(*DESK, "--hours", "mon-fri 9-17")
    text = newcomer.config_file.read_text()
    schema = newcomer.folder / re.match(r"# yaml-language-server: \$schema=(\S+)", text)[1]
    jsonschema.validate(yaml.safe_load(text), json.loads(schema.read_text()))
    newcomer.config_file.write_text(re.sub(r"(?m)^( +)# ", r"\1", text))
    config = newcomer.config()
    assert config.desks["main"].manual_statuses == ("cancelled", "refunded")
    assert config.working_hours.closed_on and config.server.public_url


def test_a_config_in_another_folder_finds_the_records_and_is_named_in_each_next_step(newcomer):
    newcomer.config_file = newcomer.folder / "my shop" / "desk.yaml"
    newcomer.has()
    result = newcomer.scripts(*DESK)
    assert newcomer.records.path == newcomer.folder / "orders.csv"
    for command in ("backtest", "run", "login", "service install"):
        assert f"sayso {command} --config 'my shop/desk.yaml'" in result.said


def test_a_port_in_use_is_passed_over(newcomer):
    with socket.socket() as taken:
        with suppress(OSError):  # Then something else has it.
            taken.bind(("127.0.0.1", 8470))
            taken.listen()
        newcomer.has()
        newcomer.scripts(*DESK)
    assert newcomer.config().server.port > 8470


@pytest.mark.parametrize(
    "typed",
    [
        "{}/Ada's orders (1).csv",
        '"{}/Ada\'s orders (1).csv"',
        "'{}/Ada'\\''s orders (1).csv'",
        "{}/Ada\\'s\\ orders\\ \\(1\\).csv",
        "& '{}/Ada''s orders (1).csv'",
        "file://{}/Ada%27s%20orders%20(1).csv",
        "~/Ada\\'s\\ orders\\ \\(1\\).csv",
        "“Ada's orders (1).csv”",
    ],
)
def test_a_path_is_taken_as_terminals_paste_it(newcomer, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(newcomer.folder))
    file = newcomer.folder / newcomer.has("Ada's orders (1).csv")
    assert existing_file(typed.format(newcomer.folder)) == file


@pytest.mark.parametrize(
    "typed", ["", "''", ".", "~nobody-at-all/x", "x" * 3000, "file://[", "'open"]
)
def test_what_is_no_file_is_explained(newcomer, typed):
    with pytest.raises(ValueError, match="file"):
        existing_file(typed)
