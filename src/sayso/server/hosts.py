"""The names under which the server answers.

A web page can point its own name at this machine, and then read from it (DNS rebinding). Its
requests still carry that name as their `Host`.
"""

import re
from ipaddress import ip_address

from starlette.requests import Request

from sayso.config.schema import ServerSettings
from sayso.gate.refusal import Refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?", re.ASCII)
_THIS_MACHINE = re.compile(r"(?:.+\.)?localhost|host\.(?:docker|containers)\.internal")
# No public DNS serves these, such as a container's name.
_THIS_NETWORK = re.compile(r"[^.]+|.+\.(?:local|internal|lan|home\.arpa)")


def require_own_host(request: Request, server: ServerSettings) -> None:
    """Refuse a request for a foreign name. Any port will do, since a tunnel may change it."""
    arrived_at, _ = request.scope.get("server") or (None, None)
    for header in request.headers.getlist("host"):
        match = _HOST.fullmatch(header.lower())
        name = match and (match[1] or match[2])
        if not name or not (name == arrived_at or _is_own(name, server)):
            problem = "Sayso does not answer under this name."
            fix = "If it is yours, write its address under `server.public_url`, and restart."
            raise Refusal(421, "unknown_host", problem, field="Host", required_action=fix)


def _is_own(name: str, server: ServerSettings) -> bool:
    if _is_loopback(name) or name in (server.host.lower(), server.public_host):
        return True
    is_local = _is_ip_address(name) or _THIS_NETWORK.fullmatch(name) is not None
    return is_local and not _is_loopback(server.host.lower())


def _is_loopback(name: str) -> bool:
    if _is_ip_address(name):
        return ip_address(name).is_loopback
    return _THIS_MACHINE.fullmatch(name) is not None


def _is_ip_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
