"""Reads a Telegram update as lines of a chat, in plain text."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sayso.channels.chats import Author, Change, IncomingLine, Line
from sayso.channels.telegram import BUSINESS
from sayso.text import one_line, storable

UNKNOWN = "[unknown content]"

# The first that fits counts: an animation is also a document, and a venue also a location.
_CONTENT_KINDS = """
    animation live_photo venue photo video video_note voice audio document sticker story
    paid_media location contact poll dice game checklist checklist_tasks_added invoice
    successful_payment refunded_payment gift unique_gift giveaway giveaway_winners
    users_shared user_shared chat_shared passport_data web_app_data
"""
# Telegram's own notices about the chat, which nobody said.
_SERVICE_MESSAGES = """
    new_chat_members left_chat_member chat_owner_left chat_owner_changed new_chat_title
    new_chat_photo delete_chat_photo group_chat_created supergroup_chat_created
    channel_chat_created message_auto_delete_timer_changed migrate_to_chat_id migrate_from_chat_id
    pinned_message gift_upgrade_sent connected_website write_access_allowed
    proximity_alert_triggered boost_added chat_background_set checklist_tasks_done
    direct_message_price_changed paid_message_price_changed forum_topic_created forum_topic_edited
    forum_topic_closed forum_topic_reopened general_forum_topic_hidden general_forum_topic_unhidden
    giveaway_created giveaway_completed managed_bot_created poll_option_added poll_option_deleted
    suggested_post_approved suggested_post_approval_failed suggested_post_declined
    suggested_post_paid suggested_post_refunded video_chat_scheduled video_chat_started
    video_chat_ended video_chat_participants_invited community_chat_added community_chat_removed
    community_chat_joined
"""
_WORDS = ("title", "question", "address", "summary", "text", "expression")
_CHILDREN = ("blocks", "items", "buttons", "tasks", "options")
_DECORATIONS = ("divider", "anchor")
_MAX_DEPTH = 32

UPDATE_KINDS: dict[str, Change | None] = {
    "message": None,
    "edited_message": "edited",
    "business_message": None,
    "edited_business_message": "edited",
    "deleted_business_messages": "deleted",
}


def lines_in(update: dict[str, Any], now: datetime) -> Iterator[IncomingLine]:
    """Yield an update's lines. A service message and the echo of our own have none."""
    kind = next((each for each in UPDATE_KINDS if each in update), None)
    if kind is None:
        return
    message, change = update[kind], UPDATE_KINDS[kind]
    if "sender_business_bot" in message or is_service_message(message):
        return
    chat, route = message["chat"], message.get("business_connection_id")
    place = "business" if route else chat.get("type", "unknown")
    for line in _deletions(message, now) if change == "deleted" else [_line(message, now)]:
        yield IncomingLine(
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


def is_service_message(message: dict[str, Any]) -> bool:
    return not message.keys().isdisjoint(_SERVICE_MESSAGES.split())


def text_of(message: dict[str, Any]) -> str:
    """Return a message's words, after a placeholder such as `[photo]` for what else it holds."""
    kind = next((each for each in _CONTENT_KINDS.split() if each in message), None)
    content = message[kind] if kind else message.get("rich_message")
    lines = [message.get("text") or message.get("caption") or "", *_block_text(content)]
    words = "\n".join(lines).strip()
    return f"[{kind}] {words}".strip() if kind else words or UNKNOWN


def _block_text(block: Any, depth: int = 0) -> Iterator[str]:
    """Yield the words of a rich message's block, or of a checklist, a poll or a venue."""
    if not isinstance(block, dict):
        return
    if depth > _MAX_DEPTH:
        yield UNKNOWN
        return
    lines = [_inline(block[key]) for key in _WORDS if key in block]
    lines += (" | ".join(map(_inline, row)) for row in block.get("cells", ()))
    for key in _CHILDREN:
        for child in block.get(key, ()):
            lines += _block_text(child, depth + 1)
    if "label" in block:  # A list item's number or bullet.
        box = "[x] " if block.get("is_checked") else "[ ] " if block.get("has_checkbox") else ""
        lines[:1] = [f"{block['label']} {box}{''.join(lines[:1])}".strip()]
    elif depth and not lines and block.get("type") not in _DECORATIONS:
        lines = [f"[{block['type']}]" if "type" in block else UNKNOWN]
    yield from lines
    yield from (_inline(block[key]) for key in ("caption", "credit") if key in block)


def _inline(text: Any, depth: int = 0) -> str:
    """Flatten rich text, which is a string, a list of rich texts, or a style around one."""
    if depth > _MAX_DEPTH:
        return UNKNOWN
    if isinstance(text, list):
        return "".join(_inline(each, depth + 1) for each in text)
    if not isinstance(text, dict):
        return str(text)
    keys = ("text", "alternative_text", "expression", "button")
    words = _inline(next((text[key] for key in keys if key in text), ""), depth + 1)
    if text.get("type") == "strikethrough":  # Without its line it would say the opposite.
        return f"~{words}~"
    return f"{words} ({text['url']})" if text.get("url", words) != words else words


def _line(message: dict[str, Any], now: datetime) -> Line:
    chat, text = message["chat"], text_of(message)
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
    """Make a note for each deleted message. Telegram says neither who deleted it nor when."""
    return [Line(str(each), "note", "", "", now) for each in message["message_ids"]]


def _name(who: dict[str, Any]) -> str:
    name = who.get("title") or f"{who.get('first_name', '')} {who.get('last_name', '')}"
    handle = f"@{who['username']}" if who.get("username") else "no handle"
    return storable(f"{handle}, named “{one_line(name)}”")
