"""Searches and reads Gmail on demand."""

import re

from sayso.channels import search
from sayso.channels.api import one_message
from sayso.channels.gmail import Settings
from sayso.channels.gmail.client import ID_PATTERN, NOT_MAIL, Client, Item
from sayso.channels.search import Found, Message, Query
from sayso.mail.headers import read_headers
from sayso.net.oauth.app import TokenStore


class Browser:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._client = Client(settings, token_store)

    def search(self, query: Query) -> Found:
        terms = [f'{field}"{term}"' for field, term in query.terms("", "subject:", "from:")]
        if query.message_id:  # A quote or a bracket would end the term.
            terms = ["rfc822msgid:" + re.sub(r'["(){}]', "", query.message_id.strip("<>"))]
        text = " ".join((*terms, "-in:drafts"))
        pages = self._client.listing({"q": text, "maxResults": query.limit + 1})
        listed = ((page.messages, not page.next_page_token) for page in pages)
        items, complete = search.first_pages(listed, query.limit)
        return Found.first([each.id for each in items], query.limit, complete=complete)

    def read(self, message_id: str) -> Message | None:
        with one_message():
            if outline := self._outline(message_id):
                got = self._client.content(outline, search.MAX_MESSAGE_BYTES)
                link = self._settings.thread_url(got.thread_id, read_headers(got.raw).message_id)
                return Message(got.raw, got.received_at, got.is_cut, link, got.thread_id)
        return None

    def thread(self, message_id: str) -> Found:
        with one_message():
            if (outline := self._outline(message_id)) and outline.thread_id:
                items = sorted(self._client.thread(outline.thread_id), key=lambda i: i.received_at)
                ids = [each.id for each in items if not each.label_ids & NOT_MAIL]
                return Found.first(ids, search.MAX_RESULTS)
        return search.NOTHING

    def close(self) -> None:
        self._client.close()

    def _outline(self, message_id: str) -> Item | None:
        if not re.fullmatch(ID_PATTERN, message_id):
            return None
        outline = self._client.outline(message_id)
        return None if outline.label_ids & NOT_MAIL else outline
