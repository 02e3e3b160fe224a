"""The route that lists the tools of MCP servers that an agent may propose."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from sayso.channels import mcp
from sayso.channels.mcp import catalog
from sayso.gate.actor import Actor
from sayso.inbox.services import Services
from sayso.processes.server.api.auth import Caller
from sayso.processes.server.api.schemas import Listed
from sayso.processes.server.context import TheServices

router = APIRouter()


class GrantedTool(BaseModel):
    account: str
    name: str
    description: str
    input_schema: dict[str, Any] | None = Field(description="Null until it can be proposed")


@router.get("/tools", tags=["accounts"])
def list_tools(services: TheServices, caller: Caller) -> Listed[GrantedTool]:
    """The tools that you may propose, each with the JSON Schema of its arguments."""
    return Listed(items=list(_granted(services, caller)))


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
