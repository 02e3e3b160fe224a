"""Slack as a review surface. A message's ref is its channel and its `ts`."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from sayso.config.chat import ChatSettings, ReviewerSettings, SlackSettings
from sayso.review.chat.message import Message
from sayso.review.chat.surface import Hear, Posted, Press, Said
from sayso.review.slack import blocks
from sayso.review.slack.api import NothingToEdit, WebApi

if TYPE_CHECKING:
    from sayso.review.slack.socket import Socket

_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
_NEW_MESSAGES = (None, "thread_broadcast", "file_share")


class Slack:
    name = "Slack"
    bot = "slack"
    limit = 4000  # Well under the undocumented size at which Slack says `msg_blocks_too_long`.
    command_sign = "!"  # Slack keeps a leading slash for itself.
    watch_seconds = 2.0

    def __init__(self, settings: SlackSettings, reviewers: Mapping[str, ReviewerSettings]) -> None:
        self._api = WebApi(settings)
        self.group = settings.channel_id or None
        self.accounts: Mapping[str, str] = {
            name: each.slack_id for name, each in reviewers.items() if each.slack_id
        }
        self.settings: ChatSettings = settings
        self._socket: Socket | None = None

    def spell(self, text: str) -> str:
        return text

    def post(self, chat: str, message: Message) -> Posted:
        content = blocks.content(message) | _NO_PREVIEWS
        if message.reply_to:  # Broadcast, since a reply in a thread alone notifies nobody.
            content |= {"thread_ts": message.reply_to.partition(" ")[2], "reply_broadcast": True}
        sent = self._api.call("chat.postMessage", channel=chat, **content)
        return Posted(f"{sent['channel']} {sent['ts']}")

    def edit(self, chat: str, ref: str, message: Message) -> None:
        channel, _, ts = ref.partition(" ")
        with suppress(NothingToEdit):
            self._api.call("chat.update", channel=channel, ts=ts, **blocks.content(message))

    def listen(self, hear: Hear, stop: threading.Event) -> None:
        from sayso.review.slack.socket import Socket

        self._socket = self._socket or Socket(self._api, partial(self._take, hear))
        self._socket.keep_open()
        stop.wait(self.watch_seconds)

    def check(self) -> None:
        self._api.call("auth.test")
        self._api.socket_url()

    def invitation(self, code: str) -> str:
        return f"enrol {code}"

    def close(self) -> None:
        if self._socket:  # The library waits out its socket's timeout, which nobody else should.
            threading.Thread(target=self._socket.close, daemon=True).start()
        self._api.close()

    def _take(self, hear: Hear, payload: dict[str, Any]) -> None:
        event = payload.get("event", {})
        if payload.get("type") == "block_actions":
            user, channel = payload["user"]["id"], payload["channel"]["id"]
            answer = partial(self._whisper, channel, user, None)
            token = str(payload["actions"][0].get("value", ""))
            hear(Press(user, _chat(channel, user), token, answer))
        elif _is_typed_by_a_person(event):
            user, channel, thread = event["user"], event["channel"], event.get("thread_ts")
            # A new card would go without the file, so its caption is not taken for an edit.
            typed = "" if event.get("subtype") == "file_share" else event.get("text", "")
            text = blocks.typed_text(typed, event.get("blocks", []))
            answer = partial(self._whisper, channel, user, thread)
            hear(Said(user, _chat(channel, user), text, thread and f"{channel} {thread}", answer))

    def _whisper(self, channel: str, user: str, thread: str | None, text: str) -> None:
        where = {"channel": channel, "user": user, "thread_ts": thread}
        self._api.call("chat.postEphemeral", **where, **_NO_PREVIEWS, text=blocks.escape(text))


def _chat(channel: str, user: str) -> str:
    return user if channel.startswith("D") else channel


def _is_typed_by_a_person(event: dict[str, Any]) -> bool:
    """The bot's own posts come back as events, and so do edits and joins."""
    is_new = event.get("type") == "message" and event.get("subtype") in _NEW_MESSAGES
    return is_new and not event.get("bot_id") and bool(event.get("user"))
