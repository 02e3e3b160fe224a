"""The `mcpServers` entry with which an MCP client reaches Sayso."""

import json
from typing import Any

from sayso.config.schema import ServerSettings
from sayso.hosting.service import PROGRAM


def over_stdio(server: ServerSettings, token: str) -> str:
    program, *arguments = PROGRAM  # By its whole path: a desktop client has not the shell's PATH.
    environment = {"SAYSO_URL": server.local_url, "SAYSO_TOKEN": token}
    return _entry({"command": program, "args": [*arguments, "mcp"], "env": environment})


def over_http(server: ServerSettings, token: str) -> str:
    headers = {"Authorization": f"Bearer {token}"}
    return _entry({"type": "http", "url": f"{server.url}/mcp", "headers": headers})


def _entry(settings: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"sayso": settings}}, indent=2)
