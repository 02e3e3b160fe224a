"""Reads from Slack's Web API, which answers most failures with status 200."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from sayso.channels.service import MAX_PAGES, Params, Service
from sayso.errors import SaysoError

BAD_TOKEN = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")

_NO_ACCESS = "Check the channel ID, and invite the app to the channel."
_NO_THREAD = "Name the `ts` of a thread's first message."
_NOT_ALLOWED = "Ask the workspace's admin to let the app post there."

# Each of these comes before anything is posted. Any other code is never repeated in our words.
TEMPORARY = {
    "ratelimited": "Wait a while.",
    "rate_limited": "Wait a while.",
    **dict.fromkeys(BAD_TOKEN, "Copy `token` from the app again."),
}
FINAL = {
    "missing_scope": "Give the app chat:write and the history scopes, and install it again.",
    "not_allowed_token_type": "Use the app's bot token.",
    "channel_not_found": _NO_ACCESS,
    "not_in_channel": _NO_ACCESS,
    "is_archived": "Choose a channel that is in use.",
    "thread_not_found": _NO_THREAD,
    "invalid_thread_ts": _NO_THREAD,
    "cannot_reply_to_message": _NO_THREAD,
    "msg_too_long": "Shorten it.",
    "no_text": "Write some text.",
    "no_permission": _NOT_ALLOWED,
    "ekm_access_denied": _NOT_ALLOWED,
    "restricted_action": _NOT_ALLOWED,
    "restricted_action_read_only_channel": _NOT_ALLOWED,
    "restricted_action_thread_only_channel": _NOT_ALLOWED,
    "restricted_action_non_threadable_channel": _NOT_ALLOWED,
    "restricted_action_thread_locked": _NOT_ALLOWED,
}


class Refused(SaysoError):
    def __init__(self, code: str) -> None:
        super().__init__(f"Slack refused ({code}). {(TEMPORARY | FINAL)[code]}")
        self.is_final = code in FINAL


class Message(BaseModel):
    ts: str
    thread_ts: str | None = None
    user: str | None = None
    metadata: dict[str, Any] = {}


class Conversation(BaseModel):
    name: str = ""
    user: str = ""  # The other one, in a direct message.
    is_im: bool = False
    is_mpim: bool = False
    is_private: bool = False
    is_ext_shared: bool = False


class _Paging(BaseModel):
    next_cursor: str = ""


class SlackResponse(BaseModel):
    ok: bool
    error: str = ""
    ts: str | None = Field(default=None, pattern=r"^[0-9.]{1,40}$")
    user_id: str = Field(default="", pattern=r"^[A-Z0-9]{0,40}$")
    channel: Conversation | str | None = None
    messages: list[Message] = []
    response_metadata: _Paging = _Paging()

    def refusal(self) -> Refused | None:
        return Refused(self.error) if not self.ok and self.error in TEMPORARY | FINAL else None


def call(slack: Service, method: str, params: Params | None = None) -> SlackResponse:
    """Call a method that reads. Raises SaysoError unless Slack says `ok`."""
    response = slack.get(SlackResponse, method, params)
    if response.error in BAD_TOKEN:
        slack.pause.back_off(str(response.refusal()))
    if not response.ok:
        raise response.refusal() or SaysoError(f"Slack failed at {method}. Sayso keeps trying.")
    return response


def messages(slack: Service, method: str, params: Params) -> Iterator[Message]:
    page: Params = {**params, "include_all_metadata": "true", "limit": 200}
    for _ in range(MAX_PAGES):
        response = call(slack, method, page)
        yield from response.messages
        if not response.response_metadata.next_cursor:
            return
        page = {**page, "cursor": response.response_metadata.next_cursor}
