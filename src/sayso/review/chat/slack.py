"""The chat adapter for Slack."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sayso.channels.slack.client import BAD_TOKEN
from sayso.config.reviewers import ChatSettings, ReviewerSettings, SlackSettings
from sayso.net.http import JSON, Client, bearer, is_loopback, retry_after, without_none
from sayso.review.chat.adapter import (
    TIMEOUT_SECONDS,
    Button,
    ButtonPress,
    ChatError,
    Handler,
    Message,
    MessageRefused,
    Posted,
    Span,
    TextMessage,
    Throttled,
)

if TYPE_CHECKING:
    from sayso.review.chat.slack_socket import Socket

_UNSTATED_PAUSE_SECONDS = 5
_BAD_TOKEN = (*BAD_TOKEN, "not_allowed_token_type")
_NO_ACCESS = ("channel_not_found", "not_in_channel", "is_archived", "user_not_found")
_OF_THE_MESSAGE = (
    "invalid_blocks",
    "invalid_arguments",
    "msg_blocks_too_long",
    "msg_too_long",
    "cannot_reply_to_message",
    "file_uploads_disabled",
    "file_upload_size_restricted",
    "file_type_not_allowed",
    "storage_limit_reached",
)
_NOTHING_TO_EDIT = ("message_not_found", "cant_update_message", "edit_window_closed")
_STYLES = {"bold": {"style": {"bold": True}}, "value": {"style": {"code": True}}}
_BUTTON_STYLES = {"Approve": {"style": "primary"}, "Reject": {"style": "danger"}}
_LINK = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
_NEW_MESSAGES = (None, "thread_broadcast", "file_share")


class NothingToEdit(MessageRefused):
    pass


class MissingScope(ChatError):
    pass


class WebApi:
    """Calls Slack's Web API. Each call is made once."""

    def __init__(self, settings: SlackSettings) -> None:
        self._url = settings.api_url
        self.is_local = is_loopback(settings.api_url)
        self._clients = {
            key: Client(
                "Slack",
                TIMEOUT_SECONDS,
                bearer(getattr(settings, key).get_secret_value()),
                address_key="slack.api_url",
                error=ChatError,
            )
            for key in ("bot_token", "app_token")
        }
        # With no token, since an upload goes to whichever host Slack names.
        self._uploads = Client(
            "Slack", TIMEOUT_SECONDS, address_key="slack.api_url", error=ChatError
        )

    def call(self, method: str, key: str = "bot_token", /, **parameters: Any) -> dict[str, Any]:
        """Call a method, and return its answer. `key` names the token to call with."""
        return self._post(method, key, json=without_none(**parameters), headers=JSON)

    def upload(self, filename: str, content: bytes, title: str, **where: str) -> None:
        """Upload a file and share it. Nobody sees it before the last step."""
        about = {"filename": filename, "length": len(content)}
        place = self._post("files.getUploadURLExternal", "bot_token", data=about)  # Never JSON.
        url = str(place["upload_url"])
        if not (url.startswith("https://") or (self.is_local and is_loopback(url))):
            raise MessageRefused("Slack asks for an upload that is not encrypted.")
        if not (response := self._uploads.request("POST", url, content=content)).is_success:
            raise ChatError(f"Slack did not take an upload (HTTP {response.status_code}).")
        files = json.dumps([{"id": place["file_id"], "title": title}])
        self._post("files.completeUploadExternal", "bot_token", data={"files": files} | where)

    def socket_url(self) -> str:
        return str(self.call("apps.connections.open", "app_token")["url"])

    def close(self) -> None:
        for client in (*self._clients.values(), self._uploads):
            client.close()

    def _post(self, method: str, key: str, **body: Any) -> dict[str, Any]:
        client = self._clients[key]
        response = client.request("POST", f"{self._url}/{method}", **body)
        if response.status_code == 429:
            raise Throttled(retry_after(response) or _UNSTATED_PAUSE_SECONDS)
        answer = client.parse(dict[str, Any], response)
        if answer.get("ok"):
            return answer
        code = str(answer.get("error"))[:100]  # Most failures come with status 200.
        if code in _BAD_TOKEN:
            fix = f"Copy `slack.{key}` from the app again."
            raise ChatError(client.pause.back_off(f"Slack refuses the token ({code}). {fix}"))
        raise _error(code, key)


def typed_text(text: str, blocks: list[Any]) -> str:
    """Undo what Slack does to a message: links in brackets, entities and emoji names."""
    text = _LINK.sub(lambda link: _unlinked(link[1], link[2]), text)
    for name, character in _emoji(blocks):
        text = text.replace(f":{name}:", character)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


class Slack:
    """Posts messages as Block Kit, and receives events. A message's ref is its channel and `ts`."""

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
        content = _content(message) | _NO_PREVIEWS
        if message.reply_to:  # Broadcast, since a reply in a thread alone notifies nobody.
            content |= {"thread_ts": message.reply_to.partition(" ")[2], "reply_broadcast": True}
        sent = self._api.call("chat.postMessage", channel=chat, **content)
        return Posted(f"{sent['channel']} {sent['ts']}")

    def post_photo(self, chat: str, jpeg: bytes, caption: str, under: str) -> None:
        channel, _, ts = under.partition(" ")  # A file needs the channel's id, never a person's.
        with suppress(MissingScope):  # An app without `files:write` goes without photos.
            self._api.upload("photo.jpg", jpeg, caption, channel_id=channel, thread_ts=ts)

    def edit(self, chat: str, ref: str, message: Message) -> None:
        channel, _, ts = ref.partition(" ")
        with suppress(NothingToEdit):
            self._api.call("chat.update", channel=channel, ts=ts, **_content(message))

    def listen(self, handle: Handler, stop: threading.Event) -> None:
        from sayso.review.chat.slack_socket import Socket

        if self._socket is None:
            take = partial(self._take, handle)
            self._socket = Socket(self._api.socket_url, take, is_local=self._api.is_local)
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

    def _take(self, handle: Handler, payload: dict[str, Any]) -> None:
        event = payload.get("event", {})
        if payload.get("type") == "block_actions":
            user, channel = payload["user"]["id"], payload["channel"]["id"]
            answer = partial(self._whisper, channel, user, None)
            token = str(payload["actions"][0].get("value", ""))
            handle(ButtonPress(user, _chat(channel, user), token, answer))
        elif _is_typed_by_a_person(event):
            user, channel, thread = event["user"], event["channel"], event.get("thread_ts")
            # A new card would go without the file, so its caption is not taken for an edit.
            typed = "" if event.get("subtype") == "file_share" else event.get("text", "")
            text = typed_text(typed, event.get("blocks", []))
            answer = partial(self._whisper, channel, user, thread)
            handle(
                TextMessage(
                    user, _chat(channel, user), text, thread and f"{channel} {thread}", answer
                )
            )

    def _whisper(self, channel: str, user: str, thread: str | None, text: str) -> None:
        where = {"channel": channel, "user": user, "thread_ts": thread}
        self._api.call("chat.postEphemeral", **where, **_NO_PREVIEWS, text=_escape(text))


def _error(code: str, key: str) -> ChatError:
    if code == "missing_scope":
        return MissingScope(
            f"`slack.{key}` lacks a scope. Install the app from its manifest again."
        )
    if code in _NO_ACCESS:
        fix = "Check the id, and invite the app to the channel."
        return ChatError(f"The bot may not write there ({code}). {fix}")
    if code in _NOTHING_TO_EDIT:
        return NothingToEdit(f"Slack cannot change that message ({code}).")
    if code in _OF_THE_MESSAGE:
        return MessageRefused(f"Slack refused a message ({code}). Use the browser for now.")
    return ChatError(f"Slack answered with the error {code}. Cards wait until it is back.")


def _content(message: Message) -> dict[str, Any]:
    """Return a message as rich text, in which Slack parses no mention, link or emoji."""
    blocks = [{"type": "rich_text", "elements": list(_sections(message))}]
    for _, row in groupby(enumerate(message.buttons), lambda each: each[1].group):
        blocks.append({"type": "actions", "elements": [_button(*each) for each in row]})
    # `text` is parsed, and shown in notifications. It gets our own heading and no more.
    return {"blocks": blocks, "text": _escape(message.spans[0].text.strip(": \n"))}


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unlinked(target: str, label: str | None) -> str:
    if not label or label == target:
        return target.removeprefix("mailto:")
    was_typed = target.partition(":")[2].removeprefix("//") == label or target.startswith("tel:")
    return label if was_typed else f"{label} ({target})"


def _emoji(elements: list[Any]) -> Iterator[tuple[str, str]]:
    for element in elements:
        if element.get("type") == "emoji" and element.get("unicode"):
            tone = f"::skin-tone-{element['skin_tone']}" if element.get("skin_tone") else ""
            points = (int(point, 16) for point in element["unicode"].split("-"))
            yield element["name"] + tone, "".join(map(chr, points))
        yield from _emoji(element.get("elements", []))


def _sections(message: Message) -> Iterator[dict[str, Any]]:
    for is_block, spans in groupby(message.spans, lambda span: span.style == "block"):
        kind = "rich_text_preformatted" if is_block else "rich_text_section"
        yield {"type": kind, "elements": [_element(span) for span in spans if span.text]}


def _element(span: Span) -> dict[str, Any]:
    if span.style == "link":
        return {"type": "link", "url": span.text}
    return {"type": "text", "text": span.text} | _STYLES.get(span.style, {})


def _button(number: int, button: Button) -> dict[str, Any]:
    return {
        "type": "button",
        "action_id": f"button_{number}",
        "text": {"type": "plain_text", "text": button.label, "emoji": False},
        "value": button.token,
    } | _BUTTON_STYLES.get(button.label, {})


def _chat(channel: str, user: str) -> str:
    return user if channel.startswith("D") else channel


def _is_typed_by_a_person(event: dict[str, Any]) -> bool:
    """Tell a person's new message from the bot's own posts, and from edits and joins."""
    is_new = event.get("type") == "message" and event.get("subtype") in _NEW_MESSAGES
    return is_new and not event.get("bot_id") and bool(event.get("user"))
