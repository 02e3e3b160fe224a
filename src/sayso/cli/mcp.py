"""`sayso mcp`."""

import sys

from sayso.cli.draft import AddressFile, address_in

_AT_A_TERMINAL = (
    "This waits for an MCP client on standard input; Ctrl-D ends it. For a client's settings, run "
    "`sayso token create --agent NAME --mcp stdio`."
)


def mcp(config: AddressFile = None) -> None:
    """Serve the MCP tools on standard input and output. Reads SAYSO_URL and SAYSO_TOKEN."""
    from sayso.client.wire import connection_settings

    settings = connection_settings(address_in(config), None)
    if sys.stdin.isatty():
        print(_AT_A_TERMINAL, file=sys.stderr)

    import anyio

    from sayso.mcp.transports import serve_stdio

    anyio.run(serve_stdio, settings)
