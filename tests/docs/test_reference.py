"""The manual names all that the code has, and nothing that it lacks."""

import re
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from sayso import plugins
from sayso.cli import app
from sayso.config import load_config
from sayso.config.section import Section
from sayso.desk.reasons import Reason
from sayso.roles import Role
from sayso.server.app import create_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def descendants(kind: type[BaseModel]):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def test_every_config_key_is_explained():
    for group in (plugins.MAILBOXES, plugins.RECORDS):
        for kind in plugins.kinds(group):
            plugins.load(group, kind)
    keys = {key for section in descendants(Section) for key in section.model_fields}
    tables = [
        line for path in PAGES for line in path.read_text("utf-8").splitlines() if "|" in line
    ]
    assert keys - set(re.findall(r"(?:`|## )(\w+)", page("config.md") + " ".join(tables))) == set()


def test_every_reason_is_explained():
    assert [reason for reason in Reason if f"`{reason}`" not in page("desk.md")] == []


def test_the_routes_are_the_documented_ones():
    paths = create_app(None).openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == set(re.findall(r"`((?:GET|POST|PUT|DELETE) /[^`]*)`", page("api.md")))


def test_the_commands_are_the_documented_ones():
    documented = set(re.findall(r"^\| `sayso (\w+)", page("commands.md"), re.MULTILINE))
    assert documented == set(typer.main.get_command(app).commands)


def test_each_promise_names_its_test():
    tests = re.findall(r"def (test_\w+)", (ROOT / "tests/test_promises.py").read_text())
    assert re.findall(r"`(test_\w+)`", page("promises.md")) == tests


def test_the_readmes_config_is_valid(tmp_path, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "secret")
    (example,) = re.findall(r"```yaml\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "sayso.yaml").write_text(example)
    assert load_config(tmp_path / "sayso.yaml", Role.COURIER).desk_of("support") == "main"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        file = path.parent / target if target else path
        text = file.read_text("utf-8") if anchor and file.exists() else ""
        headings = [re.sub(r"[^\w -]", "", each) for each in re.findall(r"^#+ (.*)", text, re.M)]
        if not file.exists() or (
            anchor and anchor not in [h.lower().replace(" ", "-") for h in headings]
        ):
            broken.append(f"{target}#{anchor}")
    assert broken == []
