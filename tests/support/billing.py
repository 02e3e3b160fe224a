"""An account of `kind: mcp`, on its emulated server."""

import json

from tests.support.emulators.tool_server import ToolServer

ORDER = {"order": "1042", "amount": 12.5}


class Billing(ToolServer):
    """The account `billing`, with its server, in a running Sayso."""

    def __init__(self, sayso):
        super().__init__(sayso.site.folder / "billing")
        self.folder.mkdir()
        self.sayso = sayso

    def configure(self, **changes):
        self.sayso.restart(accounts={"billing": self.settings(**changes)})

    def start(self, **changes):
        self.configure(**changes)
        self.publish()

    def publish(self):
        self.sayso.run_courier_job("publish billing")

    def propose(self, tool="refund", arguments=ORDER, **fields):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = {"channel": "mcp", "account": "billing", "recipient_id": tool, "message_text": text}
        return self.sayso.bot.post("/approvals", call | fields)

    def draft(self, *call):
        response = self.propose(*call)
        assert response.status_code == 201, response.text
        return response.json()

    def approved(self, *call):
        return self.sayso.owner.approve(self.draft(*call))

    def call(self, *call):
        return self.after(self.approved(*call))

    def after(self, record, **delta):
        """The record once that time has passed and the courier has done all it can."""
        self.sayso.clock.advance(**delta)
        while any(self.sayso.run_courier_job(f"{job} billing") for job in ("send", "follow up")):
            pass
        return self.sayso.owner.now(record)
