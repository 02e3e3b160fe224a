"""What can be checked of each page without running it."""

import json
import re
from functools import cache
from pkgutil import resolve_name

import pytest
import yaml

from sayso.config import load_config
from sayso.roles import PROCESSES
from tests.docs.command_lines import calls_in, fault_in
from tests.docs.pages import PAGES, ROOT, Page, page
from tests.docs.reader import RUNNABLE, steps_of

each_page = pytest.mark.parametrize("one", PAGES, ids=lambda one: one.name)

# What the examples leave out, under the names that they use.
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
NAMES_OF_OTHERS = ("max_locks_per_transaction", "read_all_orders")
SECRETS = {
    "_HOOK_SECRET": "whsec_" + "a" * 32,
    "_DATABASE": "postgresql://sayso@db.example/shop",
    "_URL": "https://monitor.example/ping",
    "SLACK_APP_TOKEN": "xapp-1-secret",
    "SLACK_BOT_TOKEN": "xoxb-1-secret",
    "SLACK_SEND_TOKEN": "xoxb-2-secret",
    "": "1234567890:a-secret-of-ample-length",
}


def shell_of(block):
    if block.language == "crontab":  # A line starts with five times and a user.
        return [line.split(maxsplit=6)[6] for line in block.text.splitlines()]
    return [each for each, _ in steps_of(block)] if block.language in ("sh", "console") else []


@cache
def files():
    folders = ("src", "tests", "bench", "training", "examples", "deploy", ".ci")
    found = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    return [path for path in (*found, *ROOT.iterdir()) if "__pycache__" not in path.parts]


@cache
def names_in_the_code():
    """With dotted ones, such as an entry point's group."""
    kinds = (".py", ".toml", ".html", ".json", ".yaml")
    ours = [path for path in files() if path.suffix in kinds and path.parent.name != "docs"]
    code = " ".join(path.read_text("utf-8") for path in ours)
    return {*re.findall(r"\w+", code), *re.findall(r'"(sayso(?:\.\w+)+)', code), *NAMES_OF_OTHERS}


def is_a_file(name):
    return any(path.as_posix().endswith(f"/{name.rstrip('/')}") for path in files())


def is_in_the_package(dotted):
    """A module, or a name in one."""
    try:
        resolve_name(dotted)
    except (ImportError, AttributeError):
        return False
    return True


def missing_in(span):
    if re.fullmatch(r"sayso(\.\w+)+", span):
        yield from [] if span in names_in_the_code() or is_in_the_package(span) else [span]
    elif re.fullmatch(r"(?!sayso_)[a-z]+(_[a-z0-9]+)+", span):  # The metrics have their own test.
        yield from [] if span in names_in_the_code() else [span]
    paths = r"(?<![\w/.~-])(?:(?:src|tests|bench|training|deploy)/[\w./-]*|[\w/]+\.py)(?![\w<])"
    yield from (each for each in re.findall(paths, span) if not is_a_file(each))


def test_every_page_is_in_the_index():
    index = page("README.md")
    assert {each.path for each in PAGES[1:]} - {to for to, _ in index.links} == {index.path}


@each_page
def test_links_lead_somewhere(one):
    broken = [
        f"{to.name}#{anchor}"
        for to, anchor in one.links
        if not to.exists() or (anchor and anchor not in Page(to).anchors)
    ]
    assert broken == []


@each_page
def test_no_example_escapes_the_checks(one):
    assert "```" not in one.prose, "A fence is malformed."
    for block in one.blocks:
        assert block.language, f"{block.place}: name its language, or `text`."
        assert block.mark in (None, "not run", "run by"), block.place
        if block.mark == "run by":
            assert one.path.name in (ROOT / block.note).read_text(), block.place
        elif not block.mark and block.language not in RUNNABLE:
            is_a_command = re.search(r"(?m)^(\$ )?(uv run )?sayso [a-z-]", block.text)
            assert not is_a_command, f"{block.place}: commands go in `sh` or `console`."


@each_page
def test_the_command_line_takes_every_command(one):
    scripts = [(each, True) for block in one.blocks for each in shell_of(block)]
    scripts += [(span, False) for span in one.code_spans if re.search(r"\bsayso ", span)]
    faults = [
        f"{script}: {fault}"
        for script, is_whole in scripts
        for call in calls_in(script)
        if (fault := fault_in(call, is_whole=is_whole))
    ]
    assert faults == []


@each_page
def test_every_process_loads_each_config(one, tmp_path):
    for block in (each for each in one.blocks if each.language == "yaml" and not each.mark):
        example = yaml.safe_load(block.text)
        rest = {name: each for name, each in REST_OF_THE_CONFIG.items() if name not in example}
        (tmp_path / "sayso.yaml").write_text(block.text + yaml.safe_dump(rest) * bool(rest))
        environment = {
            name: next(value for ending, value in SECRETS.items() if name.endswith(ending))
            for name in re.findall(r"\$\{(\w+)\}", block.text)
        }
        for role in PROCESSES:
            assert load_config(tmp_path / "sayso.yaml", role, environment).reviewers


@each_page
def test_json_is_json(one):
    assert all(json.loads(block.text) for block in one.blocks if block.language == "json")


@each_page
def test_the_modules_files_and_names_exist(one):
    examples = " ".join(block.text for block in one.blocks)
    named = [each for span in one.code_spans for each in missing_in(span)]
    assert [each for each in named if each not in examples] == []
