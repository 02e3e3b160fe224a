"""The `mcpServers` entry with which an MCP client reaches Sayso."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from sayso.config.server import ServerSettings


def command_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


PROGRAM = (sys.executable, "-P", "-m", "sayso")


def mcp_stdio_settings(server: ServerSettings, token: str) -> str:
    program, *arguments = PROGRAM  # By its whole path: a desktop client has not the shell's PATH.
    environment = {"SAYSO_URL": server.local_url, "SAYSO_TOKEN": token}
    return _entry({"command": program, "args": [*arguments, "mcp"], "env": environment})


def mcp_http_settings(server: ServerSettings, token: str) -> str:
    headers = {"Authorization": f"Bearer {token}"}
    return _entry({"type": "http", "url": f"{server.url}/mcp", "headers": headers})


def _entry(settings: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"sayso": settings}}, indent=2)
