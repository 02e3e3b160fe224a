"""Drafts a call of a tool, against the schema that the courier has published."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from pydantic import BaseModel

from sayso.channels import arguments
from sayso.channels.channel import Ask, Context, Details, Fields, FormField, Prepared
from sayso.channels.mcp import Settings, catalog
from sayso.channels.mcp.catalog import Tool
from sayso.gate.approval import Conditions, ToolCondition
from sayso.gate.canonical import canonical_bytes
from sayso.gate.draft import Draft
from sayso.gate.refusal import conflict, malformed
from sayso.text import unix_newlines


class Drafter:
    details: type[BaseModel] = Details

    def __init__(self, settings: Settings, context: Context) -> None:
        self._listed = settings.tools
        self._context = context

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject", "attachments")
        ask.parsed(Details)
        name = ask.recipient_id
        tool = self._published(ask.account, name)
        blank = Draft("mcp", ask.account, name, "", "", details=tool.model_dump())
        draft = self.with_text(blank, ask.text)
        condition = ToolCondition(account=ask.account, name=name, digest=tool.digest())
        label = f"tool {name} of {ask.account}"
        return Prepared(draft, label, self.thread_key(draft), Conditions(tool=condition))

    def with_text(self, draft: Draft, text: str) -> Draft:
        given = arguments.parse(text)
        if not isinstance(given, dict):
            problem, fix = "A tool's arguments are one JSON object.", "For none, write {}."
            raise malformed("message_text", "invalid_arguments", problem, fix)
        arguments.plain(text)  # The SDK writes them out again, which must change no value.
        arguments.validate(given, draft.details["input_schema"])
        return replace(draft, message_text=unix_newlines(text))

    def form(self, draft: Draft) -> tuple[FormField, ...]:
        return arguments.fields_of(draft.message_text, draft.details["input_schema"])

    def with_fields(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        schema = draft.details["input_schema"]
        return self.with_text(draft, arguments.with_values(draft.message_text, values, schema))

    def thread_key(self, draft: Draft) -> str:
        """Key a call by its arguments, so that an unknown one holds back only its own repeat."""
        call = [draft.recipient_id, arguments.plain(draft.message_text)]
        return sha256(canonical_bytes("sayso.call.v1", call)).hexdigest()

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        return (("Tool", draft.recipient_id), ("MCP server", draft.account))

    def _published(self, account: str, name: str) -> Tool:
        if name not in self._listed:
            problem, fix = (
                "No such tool may be proposed.",
                f"Name one of: {', '.join(self._listed)}.",
            )
            raise malformed("recipient_id", "unknown_tool", problem, fix)
        tools = catalog.offered(self._context, account)
        fix = "Try again in a moment. If this lasts, the owner can run `sayso doctor`."
        if tools is None:
            problem = f"The courier has not reached the MCP server '{account}' yet."
            raise conflict("not_published", problem, fix)
        if name not in tools:
            problem = f"The MCP server '{account}' does not offer this tool just now."
            raise conflict("not_published", problem, fix)
        return tools[name]
