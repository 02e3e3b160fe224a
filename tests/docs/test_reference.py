"""The reference pages list every code, route, field and tool that exists, and no others."""

import ast
import re
from typing import get_args

import pytest

from sayso.config import Config
from sayso.desk.reasons import Reason
from sayso.gate import alerts, approval
from sayso.gate.status import Status
from sayso.processes.mcp import MAILBOX_TOOLS, TOOLS
from sayso.processes.server.app import create_app
from tests.docs.pages import page
from tests.docs.reference import commands_page
from tests.support.paths import ROOT

SOURCES = [path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")]


def first_column(name, heading):
    """The code spans in the first column of the tables under a heading."""
    cells = re.findall(r"^\| ([^|]*) \|", page(name).section(heading), re.MULTILINE)
    return {code for cell in cells for code in re.findall(r"`([^`]+)`", cell)}


def refusal_codes():
    """The code of each refusal: the string that follows an HTTP status in a call."""
    for source in (each for each in SOURCES if "Refusal" in each):
        for call in (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.Call)):
            match call.args:
                case [ast.Constant(int()), ast.Constant(str(code)), _]:
                    yield code


@pytest.fixture(scope="module")
def openapi():
    return create_app(None).openapi()


def test_the_page_of_commands_is_current():
    assert page("commands.md").text == commands_page(), "Run: python -m tests.docs.reference"


def test_the_sections_of_the_config_are_the_documented_ones():
    assert first_column("config.md", "Sections") == set(Config.model_fields)


def test_the_environment_variables_are_the_documented_ones():
    read = {name for source in SOURCES for name in re.findall(r'"(SAYSO_[A-Z_]+)"', source)}
    documented = first_column("config.md", "Environment variables")
    # uvicorn reads the first. The supervisor sets the second for its own children.
    assert documented - {"FORWARDED_ALLOW_IPS"} == read - {"SAYSO_SUPERVISED"}


@pytest.mark.parametrize(
    ("heading", "codes"),
    [
        ("Why a mail got no draft", Reason),
        ("Statuses of an approval", Status),
        (
            "Why an approval has its status",
            [
                reason
                for _, reason in approval.STATUS_TEXT_BY_REASON | approval.ACTION_TEXT_BY_REASON
            ],
        ),
        ("Alerts", get_args(alerts.Kind)),
    ],
    ids=("mail", "status", "approval", "alert"),
)
def test_the_codes_are_the_documented_ones(heading, codes):
    assert first_column("reasons.md", heading) == set(codes)


def test_the_refusals_are_the_documented_ones():
    assert first_column("reasons.md", "Refusals") == set(refusal_codes())


def test_the_routes_are_the_documented_ones(openapi):
    paths = openapi["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert first_column("api.md", "Routes") == routes


def test_each_route_is_documented_with_what_its_query_takes(openapi):
    rows = page("api.md").section("Routes").splitlines()
    missing = [
        f"{method.upper()} {path}: {parameter['name']}"
        for path, methods in openapi["paths"].items()
        for method, route in methods.items()
        for parameter in route.get("parameters", ())
        if parameter["in"] == "query" and not path.startswith("/jobs/")
        for row in rows
        if f"`{method.upper()} {path}`" in row and f"`{parameter['name']}`" not in row
    ]
    assert missing == []


@pytest.mark.parametrize(
    ("heading", "shape"),
    [("Drafts", "NewDraft"), ("The approval", "ApprovalRecord"), ("Mail", "InboundRecord")],
)
def test_the_fields_are_the_documented_ones(openapi, heading, shape):
    fields = set(openapi["components"]["schemas"][shape]["properties"])
    named = set(re.findall(r"`(\w+)`", page("api.md").section(heading)))
    assert (fields - named, first_column("api.md", heading) - fields) == (set(), set())


def test_the_mcp_tools_are_the_documented_ones():
    documented = first_column("agents.md", "MCP") - {"stdio", "http"}
    documented |= set(re.findall(r"`(\w+_\w+)`", page("assistant.md").section("Outside agents")))
    assert documented == {tool.name for tool in (*TOOLS, *MAILBOX_TOOLS)}


def test_each_promise_names_its_test():
    tests = re.findall(r"def (test_\w+)", (ROOT / "tests/test_promises.py").read_text())
    assert re.findall(r"`(test_\w+)`", page("security.md").text) == tests
