"""Inputs modelled on ordinary use, each set up and triaged as a user would."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
import yaml

from tests.support.commands import sayso_command
from tests.support.paths import SHARED

FIELD_INPUTS = SHARED / "field-inputs"
CASES = sorted(path.parent.name for path in FIELD_INPUTS.glob("*/case.json"))
COLUMNS = {"id": "request_id", "status": "status", "contacts": "email", "name": "customer"}
ABSENT = pytest.param("", marks=pytest.mark.skip(reason="the shared field inputs are absent"))


def set_up(folder, case):
    site = SimpleNamespace(config_file=folder / "sayso.yaml")
    (folder / "password").write_text("unused\n")
    result = sayso_command(
        site,
        *("init", "--no-input", "--no-check", "--address", "support@shop.example"),
        *("--password-file", folder / "password", "--records", next(folder.glob("orders.*"))),
        *("--imap", "imaps://127.0.0.1:1", "--smtp", "smtps://127.0.0.1:1"),
    )
    assert result.status == 0, result.err
    config = yaml.safe_load(site.config_file.read_text())
    (mailbox,), (records,) = config["mailboxes"].values(), config["records"].values()
    mailbox |= case.get("mailbox", {})
    if not case.get("init"):
        records["columns"] = COLUMNS
    site.config_file.write_text(yaml.safe_dump(config))
    return site


@pytest.mark.parametrize("name", CASES or [ABSENT])
@pytest.mark.slow
def test_each_mail_of_a_field_input_has_its_right_outcome(name, tmp_path, language_model):
    folder = shutil.copytree(FIELD_INPUTS / name, tmp_path / name)
    case = json.loads((folder / "case.json").read_text())
    files = [folder / f"{mail}.eml" for mail in case["mails"]]

    lines = sayso_command(set_up(folder, case), "triage", *files, "--json").out.splitlines()

    for (mail, expected), found in zip(case["mails"].items(), map(json.loads, lines), strict=True):
        assert found["outcome"] in expected["outcomes"], (mail, found["reasons"])
        if draft := found["draft"]:
            assert re.search(expected.get("says", ""), draft, re.IGNORECASE), mail
            assert not re.search(expected.get("lacks", "(?!)"), draft, re.IGNORECASE), mail
