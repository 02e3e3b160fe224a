"""Helps a phone to the pages from the terminal: a link's QR code, and a check of the address."""

import io
import sys
from contextlib import closing

import segno

from sayso.config.server import ServerSettings
from sayso.errors import SaysoError
from sayso.net.http import Client, JsonResponse
from sayso.review.health import CheckResult

_WHITE_ON_BLACK, _PLAIN = "\x1b[97;40m", "\x1b[0m"
_CHECK_SECONDS = 5
_HEALTH_BYTES = 10_000


def show_qr_code(server: ServerSettings, link: str) -> None:
    """Draw a link on standard error if a phone could open it, and only for a terminal.

    Others may read a log.
    """
    if not (server.is_reachable_by_phone and sys.stderr.isatty()):
        return
    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True)
    # The colours are fixed, since some cameras cannot read a code that a light theme inverts.
    for line in drawing.getvalue().splitlines():
        print(f"{_WHITE_ON_BLACK}{line}{_PLAIN}", file=sys.stderr)


def advice(server: ServerSettings) -> str | None:
    """Say what the address lacks for a phone, if anything."""
    if not server.is_reachable_by_phone:
        return (
            "The pages open only on this machine. For a phone, run `sayso address`, which helps "
            "you to an HTTPS address."
        )
    if not server.is_https:
        return (
            "The address is plain HTTP, so others on the network can read along, and a phone gets "
            "no app, notifications or passkeys. Run `sayso address` for HTTPS."
        )
    return None


def check_address(server: ServerSettings) -> CheckResult:
    """Check that a Sayso answers at the public address.

    A fault is only a warning: Sayso may be stopped, and some routers hide it from its own network.
    """
    if lack := advice(server):
        return CheckResult("warn" if server.is_reachable_by_phone else "ok", "address", lack)
    try:
        with closing(Client(server.url, _CHECK_SECONDS, address_key="server.public_url")) as client:
            answer = JsonResponse.of(client.request("GET", f"{server.url}/healthz", _HEALTH_BYTES))
    except SaysoError as error:
        return CheckResult("warn", "address", f"{error} Is the tunnel or the proxy running?")
    match answer.body:
        case {"status": "ok"} | {"code": "not_ready"}:
            return CheckResult("ok", "address", f"Sayso answers at {server.url}.")
        case {"code": "unknown_host"}:
            return CheckResult("warn", "address", f"Restart Sayso, so that it serves {server.url}.")
    fix = f"Check that Sayso runs, and that the address leads to {server.local_url}."
    problem = f"No Sayso answers at {server.url} (HTTP {answer.status})."
    return CheckResult("warn", "address", f"{problem} {fix}")
