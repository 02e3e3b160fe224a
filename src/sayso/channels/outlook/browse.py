"""Searches and reads an Outlook mailbox on demand."""

import re

from sayso.channels import search
from sayso.channels.api import one_message
from sayso.channels.outlook import Settings
from sayso.channels.outlook.client import ID_PATTERN, SEARCH_FIELDS, Client, Item, equals
from sayso.channels.search import Found, Message, Query
from sayso.net.api import Params, Refused
from sayso.net.oauth.app import TokenStore

# All pages together stay under Graph's silent cap of 1,000 results.
_PAGE_SIZE = 50


class Browser:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._client = Client(settings, token_store)

    def search(self, query: Query) -> Found:
        terms = [rf"{field}\"{term}\"" for field, term in query.terms("", "subject:", "from:")]
        by_text = {"$search": f'"{" AND ".join(terms)}"'}
        params = by_text if terms else {"$orderby": "receivedDateTime desc"}
        if query.message_id:
            params = {"$filter": equals("internetMessageId", query.message_id)}
        items, complete = self._list(params, query.limit)
        if "$search" in params:
            items = self._client.with_lasting_ids(items[: query.limit + 1])
        return Found.first([each.id for each in items], query.limit, complete=complete)

    def read(self, message_id: str) -> Message | None:
        with one_message():
            if outline := self._outline(message_id):
                got = self._client.content(outline, search.MAX_MESSAGE_BYTES)
                return Message(got.raw, got.received_at, got.is_cut, outline.web_link)
        return None

    def thread(self, message_id: str) -> Found:
        with one_message():
            if (outline := self._outline(message_id)) and outline.conversation_id:
                # Graph refuses to sort this by date.
                params = {"$filter": equals("conversationId", outline.conversation_id)}
                items, complete = self._list(params, search.MAX_RESULTS)
                ids = [each.id for each in sorted(items, key=lambda item: item.received_at)]
                return Found.first(ids, search.MAX_RESULTS, complete=complete)
        return search.NOTHING

    def close(self) -> None:
        self._client.close()

    def _list(self, params: Params, limit: int) -> tuple[list[Item], bool]:
        pages = self._client.listing(
            "messages", {**params, "$select": SEARCH_FIELDS, "$top": _PAGE_SIZE}
        )
        is_mail = self._client.is_mail
        listed = ((list(filter(is_mail, page.value)), not page.next_link) for page in pages)
        return search.first_pages(listed, limit)

    def _outline(self, message_id: str) -> Item | None:
        if not re.fullmatch(ID_PATTERN, message_id):
            return None
        try:
            outline = self._client.outline(message_id)
        except Refused as error:
            if error.code != "ErrorInvalidIdMalformed":
                raise
            return None
        return outline if self._client.is_mail(outline) else None
