"""The tools of the owner's MCP servers, offered under their own names. A call makes a draft."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from mcp import types

from sayso.client.calls import Call
from sayso.client.transport import AsyncTransport

_FROM_META = ("agent_reason", "agent_mail", "deadline", "idempotency_key")


@dataclass(frozen=True)
class GatedTool:
    account: str
    name: str
    description: str
    input_schema: dict[str, Any] | None  # None while the courier has not published it.

    def described(self, offered_as: str) -> types.Tool | None:
        """Describe it with no output schema and no hints: those are of a call, not of a draft."""
        if self.input_schema is None:
            return None
        description = self.description or f"Propose a call of {self.name}, for a person to approve."
        return types.Tool(name=offered_as, description=description, input_schema=self.input_schema)

    def draft_of(self, call: types.CallToolRequestParams) -> dict[str, Any]:
        """Return the arguments with which `create_message_draft` proposes this call."""
        meta: Mapping[str, Any] = call.meta or {}
        return {
            "account": self.account,
            "recipient_id": self.name,
            "message_text": json.dumps(call.arguments or {}, ensure_ascii=False),
            **{name: meta.get(f"sayso/{name}") for name in _FROM_META},
        }


async def granted(api: AsyncTransport, ours: Collection[str]) -> dict[str, GatedTool]:
    """Return the caller's tools, by the name that each is offered under.

    A name that is one of `ours`, or that two accounts share, gets its account's name before it.
    """
    items = (await api.send(Call("GET", "/tools")))["items"]
    tools = [GatedTool(**each) for each in items]
    uses = Counter([*ours, *(each.name for each in tools)])
    offered: dict[str, GatedTool] = {}
    for tool in tools:
        name, prefix = tool.name, re.sub(r"\W", "_", tool.account, flags=re.ASCII)
        if uses[name] > 1:
            while name in uses or name in offered:
                name = f"{prefix}_{name}"
        offered[name] = tool
    return offered
