"""The route that lists the tools of MCP servers that an agent may propose."""

from collections.abc import Iterable, Iterator
from typing import Any

from anyio import to_thread
from fastapi import APIRouter
from pydantic import BaseModel, Field

from sayso.channels import mcp
from sayso.channels.mcp import catalog
from sayso.gate.actor import Actor
from sayso.inbox.services import Services
from sayso.processes.server.api.auth import Caller
from sayso.processes.server.api.schemas import Listed
from sayso.processes.server.context import ServerContext, TheServer

FIRST_LOOK_SECONDS = 8

router = APIRouter()


class GrantedTool(BaseModel):
    account: str
    name: str
    description: str
    input_schema: dict[str, Any] | None = Field(description="Null until it can be proposed")


@router.get("/tools", tags=["accounts"])
async def list_tools(server: TheServer, caller: Caller) -> Listed[GrantedTool]:
    """The tools that you may propose, each with the JSON Schema of its arguments."""
    services = server.services
    await wait_for_first_look(server, services.policy.usable_by(caller))
    return Listed(items=await to_thread.run_sync(list, _granted(services, caller)))


async def wait_for_first_look(server: ServerContext, accounts: Iterable[str]) -> None:
    """Give the courier a moment to reach each of these accounts that is a new MCP server."""
    config, database = server.services.config, server.services.database
    if servers := [each for each in accounts if config.channels.get(each) == "mcp"]:
        await server.watch(
            lambda: all(catalog.has_looked(database, each) for each in servers),
            bool,
            FIRST_LOOK_SECONDS,
        )


def _granted(services: Services, caller: Actor) -> Iterator[GrantedTool]:
    permissions = services.policy.permissions_of(caller)
    for account in services.policy.usable_by(caller):
        settings = services.config.accounts.get(account)
        if not isinstance(settings, mcp.Settings):
            continue
        published = catalog.offered(services, account) or {}
        for name in dict.fromkeys(settings.tools):
            if not permissions.forbidden_among([name]):
                tool = published.get(name)
                yield GrantedTool(
                    account=account,
                    name=name,
                    description=tool.description if tool else "",
                    input_schema=tool.input_schema if tool else None,
                )
