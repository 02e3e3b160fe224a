"""The tools that the courier has found on each MCP server, for the server to draft calls of."""

from hashlib import sha256
from typing import Any

from sqlalchemy import select

from sayso.channels.channel import Context, Details
from sayso.channels.mcp import Settings
from sayso.gate.approval import ToolCondition
from sayso.gate.canonical import canonical_bytes
from sayso.store import Database, health
from sayso.store.tables import tool_lists


class Tool(Details):
    """What a server says of one tool. It is the `details` of a draft, so the hash covers it."""

    server: str  # A digest of the command or the URL, which may hold a secret.
    description: str
    input_schema: dict[str, Any]

    def digest(self) -> str:
        return sha256(canonical_bytes("sayso.tool.v1", self.model_dump())).hexdigest()


def publish(database: Database, account: str, tools: dict[str, Tool]) -> None:
    """Store an account's tools in place of its earlier ones, if they differ."""
    if _digests(_published(database, account)) == _digests(tools):
        return
    row = {"account": account, "tools": {name: each.model_dump() for name, each in tools.items()}}
    with database.write() as transaction:
        transaction.connection.execute(tool_lists.delete().filter_by(account=account))
        transaction.connection.execute(tool_lists.insert().values(row))


def offered(context: Context, account: str) -> dict[str, Tool] | None:
    """Return the published tools that the config lists. None before the first publishing."""
    settings = context.config.accounts.get(account)
    if not isinstance(settings, Settings):
        return {}
    tools = _published(context.database, account)
    return tools and {name: tools[name] for name in settings.tools if name in tools}


def has_looked(database: Database, account: str) -> bool:
    """Tell whether the courier has ever asked this account's server, with or without success."""
    with database.read() as connection:
        return ("account", account) in health.reports(connection)


def is_unchanged(context: Context, condition: ToolCondition) -> bool:
    """Tell whether a tool is still offered as it was when a call of it was drafted."""
    tool = (offered(context, condition.account) or {}).get(condition.name)
    return tool is not None and tool.digest() == condition.digest


def _published(database: Database, account: str) -> dict[str, Tool] | None:
    with database.read() as connection:
        stored = connection.scalar(select(tool_lists.c.tools).filter_by(account=account))
    return None if stored is None else {name: Tool(**each) for name, each in stored.items()}


def _digests(tools: dict[str, Tool] | None) -> dict[str, str] | None:
    # Python takes `1` and `true` in two schemas for equal. Their digests differ.
    return None if tools is None else {name: each.digest() for name, each in tools.items()}
