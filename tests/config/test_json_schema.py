"""An editor that has the schema agrees with the loader."""

import json
import re
from types import SimpleNamespace

import pytest
import yaml
from jsonschema import Draft7Validator
from pydantic import Field

from sayso import plugins
from sayso.config import Config, load_config
from sayso.config.json_schema import json_schema, markdown_reference
from sayso.config.records import RecordSettings
from sayso.errors import ConfigError
from sayso.roles import Role
from tests.support.installation import run_command
from tests.support.paths import ROOT

VARIABLES = {"N": "7", "YES": "yes", "WORD": "model", "WHO": "owner", "KIND": "imap"}

CONFIG = """\
state_dir: state
database: postgresql://db.example/sayso
server:
  listen: 127.0.0.1:8470
  public_url: https://sayso.shop.example
reviewers:
  owner: {telegram_id: 1001}
  sam: {}
mailboxes:
  local: {kind: maildir, address: local@shop.example, path: mail/inbox, outbox: mail/sent}
  support:
    kind: imap
    address: support@shop.example
    password: secret
    imap: imaps://mail.shop.example:993
    smtp: smtp://mail.shop.example:587
    idle: true
    from_name: The Shop
    owners: [owner]
accounts:
  tracker: {kind: github, token: abc, login: shop-bot}
records:
  requests:
    kind: file
    path: requests.csv
    columns: {id: request_id, status: status, contacts: email, name: customer}
  tickets: {kind: hubspot, token: abc}
desks:
  main: {mailbox: support, records: requests, wording: template}
telegram: {token: "1:a", api_url: "https://api.telegram.org"}
model: {provider: openai-compatible, name: my-model, base_url: "http://127.0.0.1:8080/v1"}
agents:
  inbox: {mailboxes: {owner: support}}
outbound_messages:
  default_mode: require_approval
  approval_ttl_minutes: 30
  approval_binds: [channel, recipient_id, message_text, attachments]
  reject_is_terminal: true
  auto_send: {enabled: false}
  audit_log: {enabled: true, redact_credentials: true}
"""


class EditorsYaml(yaml.SafeLoader):
    """YAML 1.2 has no dates."""


EditorsYaml.add_constructor("tag:yaml.org,2002:timestamp", EditorsYaml.construct_yaml_str)


@pytest.fixture(scope="module")
def editor():
    schema = json_schema()
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


@pytest.fixture
def verdicts(editor, tmp_path):
    def of_loader_and_editor(old, new):
        assert old in CONFIG
        text = CONFIG.replace(old, new, 1)
        (tmp_path / "sayso.yaml").write_text(text, encoding="utf-8")
        try:
            loads = bool(load_config(tmp_path / "sayso.yaml", Role.SERVER, VARIABLES))
        except ConfigError:
            loads = False
        return loads, editor.is_valid(yaml.load(text, EditorsYaml))

    return of_loader_and_editor


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items() if "type" in schema else ()
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from keys_in(part)


def test_the_copies_under_docs_are_current():
    printed = run_command("schema").stdout
    fix = "sayso schema > docs/sayso.schema.json; sayso schema --markdown > docs/config-keys.md"
    is_current = (
        json.loads(printed) == json.loads((ROOT / "docs/sayso.schema.json").read_bytes()),
        markdown_reference() == (ROOT / "docs/config-keys.md").read_text(encoding="utf-8"),
    )
    assert is_current == (True, True), f"Run: {fix}"


def test_every_key_has_a_description_and_a_row(editor):
    keys, page = list(keys_in(editor.schema)), markdown_reference()
    assert {"smtp_password", "refusal_statuses", "column"} <= dict(keys).keys()
    assert {key for key, value in keys if not value.get("description")} == set()
    assert {key for key, _ in keys if f"| `{key}` |" not in page} == set()


def test_every_config_in_the_docs_is_accepted(editor):
    complaints, count = [], 0
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for block in re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            example = yaml.load(block, EditorsYaml)
            is_of_a_plug_in = page.name.startswith("add-a-")  # Its kind is not installed.
            if Config.model_fields.keys() & set(example) and not is_of_a_plug_in:
                count += 1
                errors = editor.iter_errors({"reviewers": {"owner": {}}} | example)
                complaints += [f"{page.name}: {e.json_path}: {e.message}" for e in errors]
    assert (complaints, count > 20) == ([], True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("sam: {}", "sam:"),
        ("sam: {}", "Jürgen Müller: {email: j@shop.example}"),
        ("state_dir: state", "state_dir:\nlimits:\nwebhooks: {targets: }"),
        ("password: secret", "password: 0123"),
        ("password: secret", "password: no"),
        ("1001", "'1001'"),
        ("1001", "'${N}'"),
        ("minutes: 30", "minutes: 0.5"),
        ("minutes: 30", "minutes: 1${N}"),
        ("idle: true", "idle: 'Off'"),
        ("idle: true", "idle: 0"),
        ("idle: true", "idle: ${YES}"),
        ("idle: true", "since: 2026-01-01"),
        ("wording: template", "wording: '${WORD}'"),
        ("[owner]", "owner"),
        ("[owner]", "${WHO}"),
        ("[owner]", "['${WHO}', sam]"),
        ("login: shop-bot", "login: '${WHO}'"),
        ("contacts: email", "contacts: [email, billing]"),
        ("path: requests.csv", "path: requests.xlsx\n    sheet: 2026\n    max_age: 26h"),
        ("hubspot,", "hubspot, columns: {id: order_number},"),
        ("hubspot,", "hubspot, facts: {a: b, due: {column: c, type: date}},"),
    ],
)
def test_what_the_loader_takes_an_editor_takes(verdicts, old, new):
    assert verdicts(old, new) == (True, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("desks:", "desk:"),
        ("from_name:", "fromname:"),
        ("contacts:", "contact:"),
        ("{telegram_id", "{telegram"),
        ("kind: imap", "kind: imaps"),
        ("kind: imap", "kind: maildir"),
        ("kind: imap", "kind: ${KIND}"),
        ("kind: github", "kind: imap"),
        ("kind: hubspot", "kind: file"),
        ("    kind: imap\n", ""),
        ("    imap: imaps://mail.shop.example:993\n", ""),
        ("address: support@shop.example", "address:"),
        ("status: status, ", ""),
        ("hubspot,", "hubspot, columns: {number: id},"),
        ("hubspot,", "hubspot, facts: {Due Date: c},"),
        ("hubspot,", "hubspot, facts: {due: {column: c, type: day}},"),
        ("1001", "me"),
        ("minutes: 30", "minutes: 0"),
        ("minutes: 30", "minutes: 30m"),
        ("idle: true", "idle: maybe"),
        ("wording: template", "wording: llm"),
        ("sam: {}", "s/m: {}"),
        ("sam: {}", "sam: yes"),
        ("{owner: support}", "{owner: '${WHO}'}"),
        ("[channel, recipient_id, message_text, attachments]", "channel"),
        ("  owner: {telegram_id: 1001}\n  sam: {}\n", ""),
    ],
)
def test_a_typo_or_a_wrong_kind_is_refused_by_both(verdicts, old, new):
    assert verdicts(old, new) == (False, False)


def test_no_name_is_refused_for_its_script_by_an_editor_that_runs_javascript(editor):
    pattern = editor.schema["properties"]["reviewers"]["propertyNames"]["pattern"]
    assert all(re.search(pattern, name, re.ASCII) for name in ("Özlem Müller", "山田"))


class Ledger(RecordSettings):
    table: str
    """Which book is read."""
    sheet: int = Field(default=1, description="Where it stands.")


def test_a_plug_in_brings_its_keys_and_their_help(monkeypatch):
    load = plugins.load
    ours = SimpleNamespace(Settings=Ledger)
    monkeypatch.setitem(plugins.kinds(plugins.RECORDS), "ledger", __name__)
    monkeypatch.setattr(
        plugins, "load", lambda g, kind: ours if kind == "ledger" else load(g, kind)
    )
    kinds = json_schema()["properties"]["records"]["additionalProperties"]["allOf"]
    (keys,) = (each["then"]["properties"] for each in kinds if "ledger" in str(each["if"]))
    descriptions = [keys[key]["description"] for key in ("table", "sheet", "kind")]
    assert descriptions == ["Which book is read.", "Where it stands.", "What holds the records."]
