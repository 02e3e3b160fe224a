from typing import get_args

import pytest
from sqlalchemy import make_url

from sayso.config import load_config, variables_of
from sayso.config.server import StatusName
from sayso.errors import ConfigError
from sayso.gate.status import Status
from sayso.roles import Role

CONFIG = """\
reviewers:
  owner: {telegram_id: 1001}
  sam:
mailboxes:
  support:
    kind: imap
    address: Support@Shop.Example
    password: ${READ}
    smtp_password: ${SEND}
    imap: imaps://mail.shop.example
    smtp: smtp://mail.shop.example:587
    ca_file: ca.pem
records:
  requests:
    kind: file
    path: requests.csv
    columns: {id: request_id, status: status, contacts: email}
desks:
  main: {mailbox: support, records: requests}
model: {provider: openai, name: my-model, api_key: "${MODEL}"}
agents:
  inbox: {mailboxes: {owner: support}}
outbound_messages:
  approvers: [owner]
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / ".env").write_text("READ=read$1\nexport SEND='s#nd'\nMODEL=key\n")

    def load(text=CONFIG, role=Role.COURIER, encoding="utf-8"):
        (tmp_path / "sayso.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "sayso.yaml", role)

    return load


def test_only_reviewers_are_needed(load, tmp_path):
    config = load("reviewers: {owner: {}}")
    assert config.database_url == f"sqlite:///{tmp_path}/state/sayso.db"
    assert config.server.url == "http://127.0.0.1:8470"


def test_paths_start_at_the_files_folder_and_the_environment_wins(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SEND", "from-environment")
    support = load().mailboxes["support"]
    assert (support.ca_file, support.address) == (tmp_path / "ca.pem", "support@shop.example")
    passwords = [each.get_secret_value() for each in (support.password, support.smtp_password)]
    assert passwords == ["read$1", "from-environment"]
    assert "read$1" not in repr(support)


def test_a_role_resolves_only_its_own_secrets(load, tmp_path):
    assert load(role=Role.SERVER).mailboxes["support"].smtp_password is None
    needs = {role: variables_of(tmp_path / "sayso.yaml", role) for role in Role}
    assert needs == {
        Role.SERVER: {"READ"},
        Role.COURIER: {"READ", "SEND"},
        Role.AGENT: {"MODEL"},
        Role.CONSOLE: set(),
    }


@pytest.mark.parametrize("typed", ["0123", "no", "1:30", "1e3", "2026-01-01"])
def test_a_password_is_kept_as_it_was_typed(load, typed):
    config = load(CONFIG.replace("${READ}", typed))
    assert config.mailboxes["support"].password.get_secret_value() == typed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_read(load, encoding):
    text = CONFIG.replace("ca_file: ca.pem", "from_name: Müller").replace("\n", "\r\n")
    assert load(text, encoding=encoding).mailboxes["support"].from_name == "Müller"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "    password",
            "    pasword",
            "line 8: mailboxes.support.pasword: unknown key. Did you mean 'password'?",
        ),
        ("desks:", "desk:", "line 18: desk: unknown key. Did you mean 'desks'?"),
        (
            "contacts:",
            "contact:",
            "line 17: records.requests.columns.contact: unknown key. Did you mean 'contacts'?",
        ),
        (
            "kind: imap",
            "kind: imaps",
            "line 6: mailboxes.support.kind: unknown kind. Did you mean 'imap'?",
        ),
        ("    kind: imap\n", "", "line 5: mailboxes.support.kind: this key is missing."),
        ("    path: requests.csv\n", "", "line 14: records.requests.path: this key is missing."),
        ("${READ}", "${UNSET}", "line 8: mailboxes.support.password: UNSET is not set."),
        (
            "mailbox: support",
            "mailbox: suport",
            "line 19: desks.main.mailbox: 'suport' is not under 'mailboxes'.",
        ),
        (
            "[owner]",
            "[boss]",
            "line 24: outbound_messages.approvers: 'boss' is not under 'reviewers'.",
        ),
        ("[owner]", "[]", "line 24: outbound_messages.approvers: this is empty."),
        ("ca_file: ca.pem", "owners: [sam]", "line 19: desks.main: none of its approvers owns"),
        (
            "ca_file: ca.pem",
            "kind: imap",
            "line 12: mailboxes.support.kind: this key stands twice.",
        ),
        ("imaps://mail", "mail", "line 10: mailboxes.support.imap: write imaps://host:port"),
        (":587", ":smtp", "line 11: mailboxes.support.smtp:"),
        ("Support@Shop", "Shop", "line 7: mailboxes.support.address: write one plain address"),
        (
            "desks:",
            "desks:\n  first: {mailbox: support, records: requests}",
            "answer each mail twice",
        ),
        ("    password: ${READ}", "\tpassword: hunter2", "line 8: this is not valid YAML"),
        ("${READ}", "*hunter2", "line 8: this is not valid YAML (found undefined alias)"),
        ("${READ}", "!hunter2!x", "line 8: this is not valid YAML"),
        (
            "ca.pem",
            "~nobody-of-this-name/ca.pem",
            "line 12: mailboxes.support.ca_file: there is no",
        ),
        (CONFIG, "", "reviewers: this key is missing."),
        (CONFIG, "just words", "this must hold keys and values"),
        (CONFIG, "a: &a [*a]", "nests them too deeply"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_place(load, old, new, complaint):
    with pytest.raises(ConfigError) as caught:
        load(CONFIG.replace(old, new))
    assert complaint in str(caught.value)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("reject_is_terminal: false", "a rejected message must never be sent later"),
        ("edit_invalidates_approval: no", "an edited message is one that nobody approved"),
        ("approval_binds: [channel, recipient_id, message_text]", "add attachments"),
        ("default_mode: auto", "nothing is sent without an approval"),
        ("auto_send: {enabled: true}", "needs a person's approval"),
        ("audit_log: {enabled: false}", "only once it is recorded"),
        ("audit_log: {redact_credentials: false}", "no credential may reach a log"),
        ("approval_ttl_minutes: 0", "greater than 0"),
        ("send_within_minutes: inf", "finite"),
    ],
)
def test_a_value_that_would_weaken_a_promise_is_refused_with_the_reason(load, line, why):
    with pytest.raises(ConfigError, match=f"line 25: outbound_messages.*{why}"):
        load(f"{CONFIG}  {line}\n")


def test_a_missing_file_says_what_to_do(tmp_path):
    with pytest.raises(ConfigError, match="`sayso init`, name another with --config"):
        load_config(tmp_path / "sayso.yaml", Role.SERVER)


def test_sayso_listen_takes_the_place_of_the_configs_address(load, monkeypatch):
    text = (
        "reviewers: {owner: {}}\nserver: {listen: '127.0.0.1:1', public_url: 'https://s.example'}"
    )
    monkeypatch.setenv("SAYSO_LISTEN", "0.0.0.0:8470")
    server = load(text).server
    assert (server.listen, server.url) == ("0.0.0.0:8470", "https://s.example")
    monkeypatch.setenv("SAYSO_LISTEN", "8470")
    with pytest.raises(ConfigError, match="SAYSO_LISTEN: write a host and a port"):
        load(text)


@pytest.mark.parametrize("folder", ["why?", "My%20Shop", "100%", r"C:\Users\a b#c@d"])
def test_the_database_lies_in_the_state_folder_whatever_that_is_called(load, tmp_path, folder):
    config = load(f"reviewers: {{owner: {{}}}}\nstate_dir: '{folder}'")
    assert make_url(config.database_url).database == str(tmp_path / folder / "sayso.db")


def test_a_webhook_can_name_every_status_of_an_approval():
    assert get_args(StatusName) == tuple(Status)
