"""Holds both bots and their emulators to aiogram's models of the Bot API. Its import is slow."""

import json
from contextlib import closing
from typing import get_args

import pytest
from aiogram import methods, types
from aiogram.enums import ContentType
from pydantic import BaseModel, TypeAdapter

from sayso.channels.telegram import updates
from tests.support.chats import SteppedChat
from tests.support.emulators.telegram import BOT, numbered, paragraph, rich
from tests.support.emulators.telegram_account import OWNER
from tests.support.pictures import picture, receive_with_files
from tests.support.site import Site

VIA = "owners-connection"
PHOTO = [{"file_id": "a", "file_unique_id": "b", "width": 90, "height": 90}]


def unknown_fields(value):
    """aiogram keeps a field that the Bot API does not have, and says nothing."""
    if isinstance(value, list):
        return [name for each in value for name in unknown_fields(each)]
    if isinstance(value, BaseModel):
        return [*value.model_extra, *unknown_fields([each for _, each in value])]
    return []


def as_typed(body):
    """A form holds JSON as text, and a file where JSON would have a file's id."""
    fields = {name: each for name, each in body.items() if not name.startswith("file")}
    nested = {name: json.loads(fields[name]) for name in ("media",) if name in fields}
    if isinstance(fields.get("reply_parameters"), str):
        nested["reply_parameters"] = json.loads(fields["reply_parameters"])
    return fields | nested | {name: "file" for name in ("document", "photo") if name in fields}


def model_of(method):
    return getattr(methods, method[0].upper() + method[1:])


def validated_methods(service):
    for method, body in service.requests:
        assert unknown_fields(model_of(method).model_validate(as_typed(body))) == []
        assert set(body.get("allowed_updates", ())) <= types.Update.model_fields.keys()
    for method, result in service.results:
        shape = TypeAdapter(model_of(method).__returning__)
        assert unknown_fields(shape.validate_python(result)) == []
    return {method for method, _ in service.results}


def test_all_that_an_account_and_its_emulator_exchange_fits_the_bot_api(sayso, telegram, courier):
    telegram.writes(None, chat=7, photo=PHOTO, caption="This one")
    asked = telegram.writes(None, via=VIA, **rich(numbered("a mug", "a lamp")))
    telegram.writes("Welcome!", via=VIA, by=OWNER, is_from_offline=True)
    telegram.writes("Ours", via=VIA, by=OWNER, sender_business_bot=BOT)
    telegram.writes("Only a mug", via=VIA, edits=asked)
    telegram.deletes(asked, via=VIA)
    telegram.changes_rights(VIA, can_reply=True)
    courier.listens()
    files = [sayso.bot.upload(bytes([n]), f"{n}.bin").json()["sha256"] for n in range(2)]
    for count in range(3):
        draft = {"recipient_id": "business:1001", "message_text": "<b>Here</b>"}
        draft |= {"attachments": files[:count], "details": {"formatting": "html", "reply_to": 1}}
        sayso.owner.approve(sayso.bot.post("/approvals", draft).json())
        courier.sends()

    sends = {"sendMessage", "sendDocument", "sendMediaGroup"}
    assert validated_methods(telegram) == {"getUpdates", "getBusinessConnection", *sends}


def test_all_that_the_review_bot_and_its_emulator_exchange_fits_the_bot_api(tmp_path, mailbox):
    with closing(SteppedChat("telegram", Site(tmp_path, mailbox))) as chat:
        chat.start(webhook_url="https://shop.example/telegram/webhook", webhook_secret="s" * 20)
        chat.bot.listen()
        chat.start(group=True).bot.adapter.check()
        chat.sayso.bot.draft()
        chat.reply("Another text")
        chat.press("Approve", "Another text")
        receive_with_files(chat.sayso, ("hole.jpg", "image/jpeg", picture()))
        chat.settle()

    assert validated_methods(chat.service) == {
        *("getMe", "getChat", "setMyCommands", "setWebhook", "deleteWebhook", "getUpdates"),
        *("sendMessage", "sendPhoto", "editMessageText", "answerCallbackQuery"),
    }


def test_every_kind_of_content_is_named_or_known_as_a_service_message():
    kinds = {each.value for each in ContentType} - {"unknown", "any", "text", "rich_message"}
    unmapped = [
        kind
        for kind in kinds
        if updates.is_service_message({kind: {}}) == (updates.text_of({kind: {}}) == f"[{kind}]")
    ]
    assert unmapped == []


def rich_models(prefix):
    models = (getattr(types, name) for name in types.__all__ if name.startswith(prefix))
    return [each for each in models if getattr(each, "model_fields", None)]


@pytest.mark.parametrize("prefix", ["RichBlock", "RichText"])
def test_every_field_of_a_rich_message_that_holds_words_is_read(prefix):
    def holds_words(field):
        return any(
            "RichText" in str(each) for each in (field.annotation, *get_args(field.annotation))
        )

    fields = {
        name
        for model in rich_models(prefix)
        for name, field in model.model_fields.items()
        if name != "type" and holds_words(field)
    } - {"blocks", "items", "cells", "buttons"}
    assert "text" in fields
    for name in fields:
        node = {"type": "any", name: "the words"}
        block = node if prefix == "RichBlock" else paragraph(node)
        assert "the words" in updates.text_of(rich(block)), name


def test_a_rich_message_reads_as_its_writer_saw_it():
    def cell(text):
        return {"align": "left", "valign": "top", "text": text}

    link = {"type": "url", "text": "this page", "url": "https://shop.example/mug"}
    task = {"label": "•", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("Paid")]}
    message = rich(
        {"type": "heading", "size": 2, "text": {"type": "bold", "text": "My order"}},
        paragraph([{"type": "strikethrough", "text": "Red"}, " Blue, as on ", link]),
        {"type": "table", "cells": [[cell("Mug"), cell("2")], [cell("Lamp"), cell("1")]]},
        {"type": "divider"},
        {"type": "photo", "photo": PHOTO, "caption": {"text": "The crack"}},
        {"type": "details", "summary": "More", "blocks": [{"type": "list", "items": [task]}]},
    )
    assert unknown_fields(types.RichMessage.model_validate(message["rich_message"])) == []
    assert updates.text_of(message).splitlines() == [
        "My order",
        "~Red~ Blue, as on this page (https://shop.example/mug)",
        *("Mug | 2", "Lamp | 1", "[photo]", "The crack", "More", "• [x] Paid"),
    ]


def test_a_rich_message_of_any_depth_is_still_a_message():
    block, text = paragraph("Deep"), "Deep"
    for _ in range(2000):
        block, text = {"type": "blockquote", "blocks": [block]}, {"type": "bold", "text": text}
    assert updates.text_of(rich(block, paragraph(text))).splitlines() == [updates.UNKNOWN] * 2
