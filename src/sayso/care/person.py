"""Finds one person in what is stored. It only reads, a page at a time, and holds no lock."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Column, Select, tuple_

from sayso.care.unpacking import Unpacker
from sayso.config import Config
from sayso.errors import ConfigError
from sayso.mail.contacts import mailbox_key, spellings_of
from sayso.mail.recipient import deliverable_address
from sayso.store import AnyRow, Database

_ADDRESS = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+\.[^@\s<>,;.]+")
_CHAT_ID = re.compile(r"[\w:-]*\d[\w:-]*")
_FILE_ENDING = r"(?:pdf|txt|csv|eml|vcf|json|html?|xlsx?|docx?|png|jpe?g)\b"


class Person:
    """A mail address counts wherever it stands. A chat's id counts only as a recipient."""

    def __init__(self, address: str, config: Config) -> None:
        self.is_address = bool(_ADDRESS.fullmatch(address))
        self.address = _as_stored(address) if self.is_address else address
        if not self.is_address and not _CHAT_ID.fullmatch(address):
            raise ConfigError("Give one bare mail address, or the id of a chat.")
        for name, mailbox in config.mailboxes.items():
            if self.address in (*mailbox.own_addresses, *mailbox.form_senders):
                fix = "To erase old mail, set `retention`."
                raise ConfigError(f"This address is on all the mail of mailbox '{name}'. {fix}")
        self.partly_searched = 0  # Mails and files that could not be unpacked whole.
        self._domains = {each.rpartition("@")[2] for each in spellings_of(self.address)}
        local, domain = _local_pattern(self.address), "|".join(map(re.escape, self._domains))
        # Not nada@, and not ada@example.com.au. In a URL the @ is %40.
        whole = (
            rf"(?<![\w+-])(?<!\w[.']){local}(?:@|%40)(?:{domain})(?![\w-]|\.(?!{_FILE_ENDING})\w)"
        )
        self._pattern = re.compile(whole, re.IGNORECASE)

    def has(self, address: str) -> bool:
        """Whether it is their address, in any of its spellings, or their chat's id."""
        return mailbox_key(address) == mailbox_key(self.address)

    def is_named_in(self, value: object) -> bool:
        if not self.is_address:
            return False
        if isinstance(value, bytes):
            unpacker = Unpacker()
            is_named = any(map(self.is_named_in, unpacker.texts(value)))
            self.partly_searched += not (is_named or unpacker.is_whole)
            return is_named
        if isinstance(value, str):
            lower = value.lower()
            return any(each in lower for each in self._domains) and bool(
                self._pattern.search(value)
            )
        if isinstance(value, dict):
            value = list(value.items())
        return isinstance(value, list | tuple) and any(map(self.is_named_in, value))

    def is_named_in_json(self, text: str | None) -> bool:
        """Decoded, since after an escaped line break an address seems to start with an n."""
        with suppress(ValueError):
            return self.is_named_in(json.loads(text or "null"))
        return self.is_named_in(text)

    def struck_from(self, text: str) -> str:
        return self._pattern.sub("(erased)", text)


def _as_stored(address: str) -> str:
    with suppress(ValueError):
        return deliverable_address(address).lower()
    return address.lower()


def _local_pattern(address: str) -> str:
    """Of what stands before the @. Gmail ignores its dots and a "+tag"."""
    local, _, domain = mailbox_key(address).rpartition("@")
    if domain != "gmail.com":
        return re.escape(local)
    return r"\.?".join(map(re.escape, local)) + r"(?:\+[\w.+-]{0,64})?"


def pages(
    database: Database, query: Select[Any], *key: Column[Any], size: int = 200
) -> Iterator[list[AnyRow]]:
    """All rows in the order of `key`, which the query must select."""
    page = query = query.order_by(*key).limit(size)
    while True:
        with database.read() as connection:
            rows = list(connection.execute(page))
        if not rows:
            return
        yield rows
        page = query.where(tuple_(*key) > tuple(rows[-1]._mapping[each] for each in key))
