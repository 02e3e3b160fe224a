"""The systems that actions change: a shop, and an MCP server whose tool charges a customer.

Neither notices a repeat. Each courier has credentials of its own, so a request names its sender.
"""

import re
import threading
from base64 import b64decode
from dataclasses import dataclass
from decimal import Decimal

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer

from tests.support.emulators.google_and_microsoft import DROP
from tests.support.emulators.json_api import SECRET
from tests.support.emulators.woocommerce import KEY, WooCommerce
from tests.support.waiting import eventually, free_port

# Before the other system acts, and before it answers.
SHOP_STEPS = ("SHOP ASKED", "SHOP CHANGED")
TOOL_STEPS = ("TOOL ASKED", "TOOL DONE")


@dataclass(frozen=True)
class Effect:
    """Something that was done in another system."""

    number: str  # That of the customer, and of their order.
    kind: str
    amount: Decimal | None = None


class TrappedShop(WooCommerce):
    def __init__(self, reach):
        super().__init__()
        self._reach = reach

    @property
    def source_settings(self):
        keys = {"consumer_key": KEY, "consumer_secret": SECRET}
        return {"kind": "woocommerce", "url": self.url} | keys

    def settings_for(self, name):
        return self.account_settings | {"consumer_key": f"ck_{name}"}

    @property
    def effects(self):
        return [Effect(each.order_number, each.kind, each.amount) for each in list(self.writes)]

    def answer(self, request):
        if not re.search(self.WRITES, str(request)):
            return super().answer(request)
        key = b64decode(request.headers["Authorization"].split()[1]).decode().partition(":")[0]
        courier = key.removeprefix("ck_")
        if self._reach(SHOP_STEPS[0], courier):
            return DROP
        reply = super().answer(request)
        return DROP if self._reach(SHOP_STEPS[1], courier) else reply

    def _why_refused(self, request):
        return None


class TrappedTools:
    def __init__(self, reach):
        self.effects = []
        tools, port = MCPServer("billing", log_level="CRITICAL"), free_port()

        @tools.tool()
        async def charge(customer: str, cents: int, context: Context) -> str:
            """Charge a customer."""
            courier = context.request_context.request.headers["x-courier"]
            await anyio.to_thread.run_sync(act, courier, Effect(customer, "charge", Decimal(cents)))
            return "Charged."

        def act(courier, effect):
            if not reach(TOOL_STEPS[0], courier):
                self.effects.append(effect)
                if not reach(TOOL_STEPS[1], courier):
                    return
            raise RuntimeError("The payment service did not answer.")

        self._url = f"http://127.0.0.1:{port}/mcp"
        config = uvicorn.Config(tools.streamable_http_app(), port=port, log_level="critical")
        self._server = uvicorn.Server(config)
        threading.Thread(target=self._server.run, daemon=True).start()
        eventually(lambda: self._server.started, "the MCP server to start")

    def settings_for(self, name):
        secret = {"X-Courier": name}
        return {"kind": "mcp", "url": self._url, "secret_headers": secret, "tools": ["charge"]}

    def close(self):
        self._server.should_exit = self._server.force_exit = True
