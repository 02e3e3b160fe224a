"""An API caller that asks again, at any server, until it has an answer."""

import random
import time

import httpx2

from bench.campaign import CannotRun
from tests.support.api import Api

_TIMEOUT_SECONDS = 180


class Insistent(Api):
    def __init__(self, api, urls, stop):
        super().__init__(api.client, api.token)
        self._urls = urls
        self._stop = stop

    def request(self, method, path, headers=None, **options):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline and not self._stop.is_set():
            url = random.choice(self._urls) + path
            try:
                response = super().request(method, url, headers, **options)
                if not response.is_server_error:
                    return response
            except httpx2.TransportError:
                pass
            self._stop.wait(0.2)
        raise CannotRun(f"No server has answered {method} {path}.")

    def read(self, path, **params):
        return self.get(path, **params).raise_for_status().json()

    def everything(self, path, **params):
        items, cursor = [], ""
        while cursor is not None:
            page = self.read(path, limit=500, cursor=cursor, **params)
            items += page["items"]
            cursor = page["next_cursor"]
        return items
