"""Drafts a request to a named endpoint."""

import json
import re
from dataclasses import replace
from typing import NoReturn

from pydantic import BaseModel

from sayso.channels.channel import Ask, Context, Details, Fields, Prepared
from sayso.channels.endpoint import Settings, Target
from sayso.gate.draft import Draft
from sayso.gate.refusal import malformed
from sayso.text import unix_newlines

_JSON = re.compile(r"[^;]*[/+]json(;.*)?")
_ESCAPES = re.compile(r"((?:\\u[0-9a-fA-F]{4})+)|\\.")


class Drafter:
    details: type[BaseModel] = Details

    def __init__(self, settings: Settings, context: Context) -> None:
        self._endpoints = settings.endpoints

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject", "attachments")
        ask.parsed(Details)
        name = ask.recipient_id
        if name not in self._endpoints:
            fix = f"Name one of: {', '.join(self._endpoints)}."
            raise malformed("recipient_id", "unknown_endpoint", "There is no such endpoint.", fix)
        target = self._endpoints[name].target
        blank = Draft("http", ask.account, name, "", "", details=target.model_dump())
        label = f"endpoint {name} ({target.method} {target.url})"
        return Prepared(self.with_text(blank, ask.text), label, thread_key=name)

    def with_text(self, draft: Draft, text: str) -> Draft:
        if _JSON.fullmatch(draft.details["content_type"]):
            _require_json(text)
        return replace(draft, message_text=unix_newlines(text))

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        target = Target.model_validate(draft.details)
        is_json = _JSON.fullmatch(target.content_type)
        return (
            ("Endpoint", draft.recipient_id),
            ("Request", f"{target.method} {target.url}"),
            ("Content type", target.content_type),
            *(("Header", f"{name}: {value}") for name, value in sorted(target.headers.items())),
            ("Sayso adds", "This approval's id as Idempotency-Key, and any secret headers"),
            ("Body, with \\u read", _with_escapes_read(draft.message_text) if is_json else ""),
        )


def _require_json(text: str) -> None:
    try:
        json.loads(text, object_pairs_hook=_each_once, parse_constant=_no_number, parse_int=str)
    except (ValueError, RecursionError) as error:
        cause = str(error) if isinstance(error, ValueError) else "it is nested too deeply"
        problem = f"This endpoint takes JSON, and the text is not valid: {cause}."
        raise malformed("message_text", "invalid_json", problem, "Correct it.") from None


def _each_once(pairs: list[tuple[str, object]]) -> None:
    # The reviewer might read one value, and the endpoint the other.
    if len(dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def _with_escapes_read(text: str) -> str:
    """Decode JSON's Unicode escapes, so that a reviewer can read them. Empty if it has none."""
    read = _ESCAPES.sub(lambda each: json.loads(f'"{each[1]}"') if each[1] else each[0], text)
    return "" if read == text else read
