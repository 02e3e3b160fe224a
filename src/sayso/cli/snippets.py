"""Text for a person to copy: command lines, and the settings of an MCP client."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from sayso.config.server import ServerSettings

# This Sayso, by its whole path: a service or a desktop client does not have the shell's PATH.
PROGRAM = (sys.executable, "-P", "-m", "sayso")


def command_line(words: Sequence[str]) -> str:
    """Joins and quotes the words for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def mcp_stdio_settings(server: ServerSettings, token: str) -> str:
    """Returns the `mcpServers` entry for a client that starts `sayso mcp` itself."""
    program, *arguments = PROGRAM
    environment = {"SAYSO_URL": server.local_url, "SAYSO_TOKEN": token}
    return _entry({"command": program, "args": [*arguments, "mcp"], "env": environment})


def mcp_http_settings(server: ServerSettings, token: str) -> str:
    """Returns the `mcpServers` entry for a client that connects to the server."""
    headers = {"Authorization": f"Bearer {token}"}
    return _entry({"type": "http", "url": f"{server.url}/mcp", "headers": headers})


def _entry(settings: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"sayso": settings}}, indent=2)
