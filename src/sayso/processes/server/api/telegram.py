"""Takes Telegram's updates by webhook, for an installation that does not poll."""

import hmac
import json
from typing import Annotated

from fastapi import FastAPI, Header, Request
from pydantic import SecretStr
from starlette.concurrency import run_in_threadpool

from sayso.gate.refusal import Refusal, malformed
from sayso.review.chat.bot import Bot
from sayso.review.chat.telegram import Telegram

PATH = "/telegram/webhook"

_Secret = Annotated[str, Header(alias="X-Telegram-Bot-Api-Secret-Token")]


def add_webhook_route(app: FastAPI, bot: Bot, secret: SecretStr) -> None:
    """Add the route that passes updates to this bot, if it is the Telegram bot."""
    if not isinstance(telegram := bot.adapter, Telegram):
        return

    @app.post(PATH, include_in_schema=False)
    async def take_update(request: Request, given: _Secret = "") -> dict[str, str]:
        if not hmac.compare_digest(given.encode(), secret.get_secret_value().encode()):
            raise Refusal(401, "unauthorized", "This is not the webhook's secret.")
        try:
            update = json.loads(await request.body())
        except (ValueError, RecursionError):
            raise malformed("body", "invalid_json", "The update is not JSON.") from None
        await run_in_threadpool(telegram.take, update, bot.handle)
        return {}
