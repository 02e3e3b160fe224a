"""Publishes an MCP server's tools, and makes an approved call, once.

No tool can be asked what it did, so a person settles doubt.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mcp import types

from sayso.channels import arguments, channel, results
from sayso.channels.mcp import Settings, catalog
from sayso.channels.mcp.catalog import Tool
from sayso.channels.mcp.session import NeverCalled, Session, Unanswered
from sayso.errors import SaysoError
from sayso.gate.approval import Conditions
from sayso.gate.canonical import canonical_json
from sayso.gate.draft import Draft
from sayso.gate.outcome import CLAIM_LOST, NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.http import Pause
from sayso.text import storable

LOOK_SECONDS = 5
MAX_TOOL_CHARACTERS = 100_000  # Of one tool's description and schema, as JSON.

_NOTES = ("title", "description", "default", "examples")  # Keywords that no check depends on.
_LEAST_GAP_SECONDS = 0.5  # Some servers announce a change each time that they are asked.


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings
        self._agents = context.config.agents
        self._database = context.database
        self._name = name
        self._session: Session | None = None
        self._tools: dict[str, Tool] = {}
        # A server that is busy with a call may answer nothing else, and must not pass for hung.
        self._turn = threading.Lock()
        self._list_changed = threading.Event()
        self._pause = Pause(lambda: self._database.now().timestamp())

    def check(self) -> None:
        with self._turn:
            if problem := self._look():
                raise SaysoError(problem)

    def publish(self) -> str | None:
        """Publish the listed tools, and return what is wrong with any of them.

        Raises SaysoError if the server cannot be asked. What was published then stays.
        """
        with self._turn:
            self._list_changed.clear()
            problem = self._look()
            catalog.publish(self._database, self._name, self._tools)
        return problem

    def wait_for_change(self) -> None:
        """Wait until the server says that its tools have changed, or it is time to look anyway."""
        time.sleep(_LEAST_GAP_SECONDS)
        self._list_changed.wait(LOOK_SECONDS - _LEAST_GAP_SECONDS)

    def accepts(self, draft: Draft) -> bool:
        is_listed = draft.recipient_id in self._settings.tools
        return is_listed and draft.details.get("server") == self._settings.server

    def catch_up(self, conditions: Conditions) -> str | None:
        """Publish the tools right before a call, so that one which has changed is withdrawn."""
        if self._pause.left():  # Or each waiting call would start a broken program again.
            return self._pause.reason
        try:
            self.publish()
        except SaysoError as error:
            self._pause.extend(LOOK_SECONDS, str(error))
            return str(error)
        return None

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        draft = outgoing.draft
        with self._turn:
            if self._session is None:
                return NotSent("The MCP server stopped before the call.", retryable=True)
            tool = self._tools.get(draft.recipient_id)
            if tool is None or tool.digest() != Tool(**draft.details).digest():
                return NotSent("The tool changed before the call.", retryable=False)
            if not still_claimed():
                return CLAIM_LOST
            try:
                answer = self._session.call(draft.recipient_id, arguments.plain(draft.message_text))
            except NeverCalled as error:
                return NotSent(str(error), retryable=True)
            except Unanswered as error:
                return Unknown(str(error))
        return self._outcome(outgoing, answer)

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _outcome(
        self, outgoing: Outgoing, answer: types.CallToolResult | types.ErrorData
    ) -> Outcome:
        is_from_the_tool = True
        if isinstance(answer, types.ErrorData):
            # Any other code may be a crash, or the SDK's word for a proxy's error page.
            is_from_the_tool = answer.code == types.INVALID_PARAMS
            text = types.TextContent(text=answer.message)
            answer = types.CallToolResult(content=[text], is_error=True)
        shown = {"content", "structured_content", "is_error"}
        result = results.result_of(
            answer.model_dump(mode="json", by_alias=True, include=shown, exclude_none=True),
            self._settings.secrets,
        )
        if not answer.is_error:
            return Sent(outgoing.approval_id, result=result)
        if not is_from_the_tool:
            return Unknown("The MCP server answered the call with an error.", result)
        if outgoing.draft.recipient_id in self._settings.errors_are_final:
            return NotSent("The tool refused the call.", retryable=False, result=result)
        return Unknown("The tool reported an error, but may have acted before it failed.", result)

    def _look(self) -> str | None:
        """Read the listed tools from the server. Return what is wrong with any of them."""
        found = {each.name: each for each in self._list_tools()}
        self._tools, problems = {}, []
        for name in self._settings.tools:
            try:
                self._tools[name] = self._usable(found.get(name))
            except SaysoError as error:
                problems.append(f"The tool '{name}' cannot be proposed. {error}")
        return " ".join([*problems, *self._caps_on_nothing()]) or None

    def _caps_on_nothing(self) -> Iterator[str]:
        """Name each cap on an argument that its tool lacks, since it refuses every call."""
        for agent, grant in self._agents.items():
            for name, tool in self._tools.items():
                for argument in grant.caps.get(self._name, {}).get(name, ()):
                    if not arguments.declares(tool.input_schema, argument):
                        yield f"'{name}' has no argument '{argument}'. Check `agents.{agent}.caps`."

    def _list_tools(self) -> list[types.Tool]:
        """Ask over the open session or, if that has ended unseen, over a new one."""
        if self._session:
            with suppress(SaysoError):
                return self._session.list_tools()
            self.close()
        self._session = Session(self._settings, self._list_changed.set)
        try:
            return self._session.list_tools()
        except SaysoError:
            self.close()
            raise

    def _usable(self, found: types.Tool | None) -> Tool:
        if found is None:
            raise SaysoError("The MCP server has none of that name. Check `tools`.")
        secrets = self._settings.secrets
        tool = Tool(
            server=self._settings.server,
            description=results.without_secrets(storable(found.description or ""), secrets),
            input_schema=_redacted(found.input_schema, secrets),
        )
        if len(canonical_json(tool.model_dump())) > MAX_TOOL_CHARACTERS:
            raise SaysoError(f"It is described in over {MAX_TOOL_CHARACTERS:,} characters.")
        try:
            arguments.check_schema(tool.input_schema)
        except ValueError as error:
            cause = results.result_of(str(error), secrets)
            raise SaysoError(f"Its arguments cannot be checked: {cause}.") from None
        return tool


def _redacted(part: Any, secrets: list[str], keyword: str = "") -> Any:
    """Copy a schema without secrets, such as a key that a server gives as an argument's default."""
    if isinstance(part, dict):
        return {key: _redacted(inner, secrets, key) for key, inner in part.items()}
    if isinstance(part, list):
        return [_redacted(inner, secrets, keyword) for inner in part]
    is_a_note = isinstance(part, str) and keyword in _NOTES
    return results.without_secrets(part, secrets) if is_a_note else part
