import os
from pathlib import Path

import pytest

from tests.support.billing import Billing


@pytest.fixture
def billing(served, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.api.tools.FIRST_LOOK_SECONDS", 0)
    return Billing(served)


@pytest.fixture(scope="session")
def programs(not_quick):
    """The folder of the programs that npm/package.json names."""
    if not (folder := os.environ.get("SAYSO_TESTS_MCP_PROGRAMS")):
        pytest.skip("SAYSO_TESTS_MCP_PROGRAMS names no folder of published MCP programs")
    return Path(folder)
