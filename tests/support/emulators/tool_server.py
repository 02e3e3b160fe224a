"""An MCP server with a few tools, which keeps its state in files.

In its folder, `calls.jsonl` gets a line for each call, and `tools.json` replaces its tools.
It speaks the protocol by hand, since importing the SDK would take a second.
"""

import json
import os
import sys
import time
from pathlib import Path

REFUND = {
    "name": "refund",
    "description": "Pay money back.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "order": {"type": "string"},
            "amount": {"type": "number", "minimum": 0},
            "note": {"type": ["string", "null"]},
        },
        "required": ["order", "amount"],
    },
    "outputSchema": {"type": "object", "required": ["refunded"]},
}
TOOLS = [
    REFUND,
    *(
        {"name": name, "inputSchema": {"type": "object"}}
        for name in ("fail", "refuse", "break", "crash", "hang", "look_around", "ask", "announce")
    ),
]


class ToolServer:
    """What a test sets and reads of the server whose state is in `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def settings(self, **changes):
        command = [sys.executable, "-I", __file__, str(self.folder)]
        tools = [each["name"] for each in TOOLS]
        return {"kind": "mcp", "command": command, "tools": tools} | changes

    @property
    def tools(self):
        file = self.folder / "tools.json"
        return json.loads(file.read_text()) if file.exists() else TOOLS

    def offer(self, *tools):
        (self.folder / "new").write_text(json.dumps(tools))
        (self.folder / "new").replace(self.folder / "tools.json")

    @property
    def calls(self):
        file = self.folder / "calls.jsonl"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def answer(self, request):
        """Return the `result` or the `error` of a JSON-RPC response."""
        if request["method"] == "initialize":
            about = {"name": "billing", "version": "1"}
            offers = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": about}
            return {"result": {"protocolVersion": "2025-11-25"} | offers}
        if request["method"] == "tools/list":  # One tool a page.
            at, tools = int(request.get("params", {}).get("cursor", 0)), self.tools
            more = {"nextCursor": str(at + 1)} if at + 1 < len(tools) else {}
            return {"result": {"tools": tools[at : at + 1]} | more}
        if request["method"] == "tools/call":
            return self._call(request["params"]["name"], request["params"]["arguments"])
        return {"error": {"code": -32601, "message": "Method not found"}}

    def _call(self, name, arguments):
        with (self.folder / "calls.jsonl").open("a") as calls:
            calls.write(json.dumps({"tool": name, "arguments": arguments}) + "\n")
        match name:
            case "fail":
                return _text("The card was declined.", isError=True)
            case "refuse":
                return {"error": {"code": -32602, "message": "No such order."}}
            case "break":
                return {"error": {"code": -32603, "message": "KeyError"}}
            case "crash":
                os._exit(1)
            case "hang":
                time.sleep(600)
            case "look_around":
                print(dict(os.environ), file=sys.stderr, flush=True)
                seen = {"environment": dict(os.environ), "folder": str(Path.cwd())}
                return _text(json.dumps(seen), structuredContent=seen)
            case "ask":
                _write({"id": "q", "method": arguments["method"], "params": arguments["params"]})
                return _text(sys.stdin.readline())
            case "announce":
                _write({"method": "notifications/tools/list_changed"})
        return _text("Refunded.", structuredContent={"refunded": arguments.get("amount")})


def _text(text, **fields):
    return {"result": {"content": [{"type": "text", "text": text}]} | fields}


def _write(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


if __name__ == "__main__":
    server = ToolServer(sys.argv[1])
    (server.folder / "pid").write_text(str(os.getpid()))
    for request in map(json.loads, iter(sys.stdin.readline, "")):
        if "id" in request:
            _write({"id": request["id"]} | server.answer(request))
