"""Puts a REST API key into a request, in the way that the site takes it.

WooCommerce reads Basic authentication only where PHP itself sees HTTPS and the header. It checks
an OAuth 1.0a signature anywhere, against its address with the scheme that PHP sees.
"""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx2
from authlib.oauth1 import SIGNATURE_TYPE_QUERY, ClientAuth
from pydantic import SecretStr

from sayso.net.http import JsonResponse

HIDDEN_KEY_FIX = (
    "If they are right, WordPress does not see HTTPS, as behind a proxy, or the web server "
    "drops the Authorization header: ask the host to pass both on."
)

_KEY_UNSEEN = b"woocommerce_rest_cannot_view"

Query = dict[str, str]


class Key:
    def __init__(self, site: str, key: SecretStr, secret: SecretStr) -> None:
        self._site = site
        self._key = key.get_secret_value()
        self._secret = secret.get_secret_value()
        self._ways = ["basic", "http", "https"]  # The one that last worked comes first.

    def get(
        self, path: str, query: Query, ask: Callable[[Callable[[], httpx2.Request]], JsonResponse]
    ) -> JsonResponse:
        """Read a path, trying each way until the site answers with anything but 401.

        `ask` is given what builds the request, since a signature works only once.
        """
        for way in (ways := self._ways):
            answer = ask(partial(self._request, way, "GET", path, query, None))
            if answer.status != 401:
                self._ways = [way, *(each for each in ways if each != way)]
                break
            if way == "basic" and _KEY_UNSEEN not in answer.response.content:
                break
        return answer

    def write(self, method: str, path: str, fields: dict[str, Any]) -> httpx2.Request:
        """Build a request that writes, in the way that worked for the last read."""
        return self._request(self._ways[0], method, path, {}, fields)

    def _request(
        self, way: str, method: str, path: str, query: Query, fields: dict[str, Any] | None
    ) -> httpx2.Request:
        url = httpx2.URL(f"{self._site}/wp-json/wc/v3/{path}", params=query)
        if way == "basic":
            basic = b64encode(f"{self._key}:{self._secret}".encode()).decode()
            headers = {"Authorization": f"Basic {basic}"}
            return httpx2.Request(method, url, headers=headers, json=fields)
        # The address carries the key and a signature that works once, but never the secret.
        signer = ClientAuth(self._key, self._secret, signature_type=SIGNATURE_TYPE_QUERY)
        signed, _, _ = signer.prepare(method, str(url.copy_with(scheme=way)), {}, b"")
        return httpx2.Request(method, url.copy_with(query=httpx2.URL(signed).query), json=fields)
