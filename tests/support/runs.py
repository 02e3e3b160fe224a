"""A pytest plug-in that chooses and orders the tests of a run, and sums up what it skipped."""

import os
from collections import Counter

import pytest

from tests.support.paths import ROOT

QUICK = [
    "config",
    "desk",
    "gate",
    "inbox",
    "mail",
    "records",
    "releases",
    "store",
    "test_promises.py",
]

# These start first, so that no worker is left alone with one of them at the end.
LONGEST = ("tests/processes/test_", "tests/docs/test_examples", "tests/review/browser/")

_IS_SLOW = "they are slow; add --slow"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the core, with no server or model")
    parser.addoption("--slow", action="store_true", help="also the tests that are marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --slow, and so not in CI")


def pytest_ignore_collect(collection_path, config):
    if config.option.quick and collection_path.parent == ROOT / "tests":
        return collection_path.name not in QUICK or None
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))
    if not config.option.slow:
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason=_IS_SLOW))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fails a skipped test in CI, which installs all but the sample data in ../shared."""
    report = yield
    if report.skipped and os.environ.get("SAYSO_TESTS_SKIP_NOTHING"):
        reason = _why_skipped(report)
        if reason != _IS_SLOW and "shared" not in reason:
            report.outcome, report.longrepr = "failed", f"CI may not skip: {reason}"
    return report


def pytest_terminal_summary(terminalreporter):
    """Prints one line for each reason to skip, where pytest would print one for each test."""
    reasons = Counter(map(_why_skipped, terminalreporter.getreports("skipped")))
    if reasons:
        terminalreporter.section("skipped tests, and why (see CONTRIBUTING.md)")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason}")


def _why_skipped(report):
    if not isinstance(report.longrepr, tuple):
        return "expected to fail"
    _file, _line, reason = report.longrepr
    return reason.removeprefix("Skipped: ")
