"""Checks each page without running it: its links, commands, configs and names."""

import json
import re

import pytest
import yaml

from sayso.config import load_config
from sayso.roles import PROCESSES
from tests.docs.command_lines import calls_in, fault_in
from tests.docs.names import missing_files, unknown_names
from tests.docs.pages import DOCS, PAGES, Page
from tests.docs.reader import RUNNABLE, steps_of
from tests.support.paths import ROOT

BLOCKS = [block for page in PAGES for block in page.blocks]
FOR_DEVELOPERS = (
    "CONTRIBUTING.md",
    "bench/README.md",
    "docs/architecture.md",
    "docs/add-a-channel.md",
    "docs/add-a-record-source.md",
    "docs/security.md",  # It names the test of each promise.
)
# The sections that the examples leave out, under the names that they refer to.
REST_OF_THE_CONFIG = {
    "reviewers": {"owner": {}, "sam": {}},
    "mailboxes": {
        "support": {"kind": "maildir", "address": "shop@shop.example", "path": "a", "outbox": "b"}
    },
    "records": {
        "orders": {
            "kind": "file",
            "path": "orders.csv",
            "columns": {"id": "order", "status": "status", "contacts": "email"},
        }
    },
    "model": {"provider": "anthropic", "name": "any", "api_key": "key"},
}
# A valid value for each `${NAME}`, by the end of the name.
SECRETS = {
    "_HOOK_SECRET": "whsec_" + "a" * 32,
    "_DATABASE": "postgresql://sayso@db.example/shop",
    "_URL": "https://monitor.example/ping",
    "SLACK_APP_TOKEN": "xapp-1-secret",
    "SLACK_BOT_TOKEN": "xoxb-1-secret",
    "SLACK_SEND_TOKEN": "xoxb-2-secret",
    "": "1234567890:a-secret-of-ample-length",
}


def each_page_with(content):
    pages = [page for page in PAGES if content(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def each_example_in(language):
    blocks = [block for block in BLOCKS if block.language == language and not block.mark]
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


def shell_commands(block):
    if block.language == "crontab":  # A line starts with five times and a user.
        return [line.split(maxsplit=6)[6] for line in block.text.splitlines()]
    return [each for each, _ in steps_of(block)] if block.language in ("sh", "console") else []


def test_the_index_links_to_every_page():
    index = Page(DOCS / "README.md")
    unlinked = {page.path for page in PAGES} - {target for target, _ in index.links}
    assert unlinked - {ROOT / "README.md", index.path} == set()


@each_page_with(lambda page: page.links)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in page.links
        if not target.exists() or (anchor and anchor not in Page(target).anchors)
    ]
    assert broken == []


@each_page_with(lambda page: "```" in page.text)
def test_no_example_escapes_the_checks(page):
    assert "```" not in page.prose, "A fence is malformed."
    for block in page.blocks:
        assert block.language, f"{block.place}: name its language, or `text`."
        assert block.mark in (None, "not run", "run by"), block.place
        assert missing_files(block.note or "") == [], block.place
        if block.mark == "run by":
            assert page.path.name in (ROOT / block.note).read_text(), block.place
        elif not block.mark and block.language not in RUNNABLE:
            is_a_command = re.search(r"(?m)^(\$ )?(uv run )?sayso [a-z-]", block.text)
            assert not is_a_command, f"{block.place}: commands go in `sh` or `console`."


@each_page_with(lambda page: re.search(r"\bsayso [a-z]", page.text))
def test_the_command_line_accepts_every_command(page):
    scripts = [(each, True) for block in page.blocks for each in shell_commands(block)]
    scripts += [(span, False) for span in page.code_spans if re.search(r"\bsayso ", span)]
    faults = [
        f"{script}: {fault}"
        for script, is_whole in scripts
        for call in calls_in(script)
        if (fault := fault_in(call, is_whole=is_whole))
    ]
    assert faults == []


@each_example_in("yaml")
def test_every_process_loads_the_config(block, tmp_path):
    config = tmp_path / "sayso.yaml"
    given = yaml.safe_load(block.text)
    rest = {name: section for name, section in REST_OF_THE_CONFIG.items() if name not in given}
    # The example's own text is kept, since Sayso reads YAML more strictly than `safe_load`.
    config.write_text(block.text + (yaml.safe_dump(rest) if rest else ""))
    environment = {
        name: next(value for ending, value in SECRETS.items() if name.endswith(ending))
        for name in re.findall(r"\$\{(\w+)\}", block.text)
    }
    for role in PROCESSES:
        assert load_config(config, role, environment).reviewers


@each_example_in("json")
def test_the_json_is_an_object(block):
    assert isinstance(json.loads(block.text), dict)


@each_page_with(lambda page: page.code_spans)
def test_the_modules_files_and_codes_that_a_page_names_exist(page):
    for_developers = page.name in FOR_DEVELOPERS
    unknown = [
        name
        for span in page.code_spans
        for name in unknown_names(span, for_developers=for_developers)
    ]
    # A page may also explain a name that its own example makes up, such as a column's.
    examples = " ".join(block.text for block in page.blocks)
    assert [name for name in unknown if name not in examples] == []
