"""Reads a Telegram update as lines of a conversation."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sayso.channels.telegram import BUSINESS, content
from sayso.inbound.conversations import Author, Change, Heard, Line
from sayso.text import one_line, storable

KINDS: dict[str, Change | None] = {
    "message": None,
    "edited_message": "edited",
    "business_message": None,
    "edited_business_message": "edited",
    "deleted_business_messages": "deleted",
}


def heard_in(update: dict[str, Any], now: datetime) -> Iterator[Heard]:
    """Nothing for what nobody said: a service message, or our own echo."""
    kind = next((each for each in KINDS if each in update), None)
    if kind is None:
        return
    message, change = update[kind], KINDS[kind]
    if "sender_business_bot" in message or content.is_service_message(message):
        return
    chat, route = message["chat"], message.get("business_connection_id")
    place = "business" if route else chat.get("type", "unknown")
    for line in _deletions(message, now) if change == "deleted" else [_line(message, now)]:
        yield Heard(
            recipient_id=f"{BUSINESS if route else ''}{int(chat['id'])}",
            # The parts that Telegram vouches for come first, since people choose their own names.
            label=f"{place} chat {int(chat['id'])}: {_name(chat)}",
            route=route,
            event=f"{update['update_id']}/{line.message_id}",
            line=line,
            change=change,
            # Only a new message opens the day in which a bot may answer a business chat.
            opens_window=not (route and change),
        )


def _line(message: dict[str, Any], now: datetime) -> Line:
    chat, text = message["chat"], content.text_of(message)
    sender = message.get("from") or chat
    author: Author = "them"
    if "business_connection_id" in message and sender["id"] != chat["id"]:
        author = "owner"
        if message.get("is_from_offline"):  # A greeting, an away message or a scheduled one.
            author, text = "note", f"[automatic] {text}"
    sent = message.get("edit_date") or message.get("date")
    at = datetime.fromtimestamp(sent, UTC) if sent else now
    return Line(str(message["message_id"]), author, _name(sender), storable(text), at)


def _deletions(message: dict[str, Any], now: datetime) -> list[Line]:
    """Telegram says neither who deleted the messages nor when."""
    return [Line(str(each), "note", "", "", now) for each in message["message_ids"]]


def _name(who: dict[str, Any]) -> str:
    name = who.get("title") or f"{who.get('first_name', '')} {who.get('last_name', '')}"
    handle = f"@{who['username']}" if who.get("username") else "no handle"
    return storable(f"{handle}, named “{one_line(name)}”")
