"""Slack's Socket Mode connection. Only this module needs the `slack` extra."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import structlog
from slack_sdk.socket_mode.builtin import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from sayso.log import describe
from sayso.review.chat.adapter import ChatError

_REMEMBERED = 1000

log = structlog.get_logger()


class Socket(SocketModeClient):
    def __init__(
        self, new_url: Callable[[], str], take: Callable[[dict[str, Any]], None], *, is_local: bool
    ) -> None:
        # The library's own log lines can quote a payload, and so a card.
        silent = logging.Logger(__name__, logging.CRITICAL + 1)
        super().__init__(app_token="", logger=silent, auto_reconnect_enabled=False, concurrency=4)
        if is_local:
            self.proxy = None
        self._new_url, self._take = new_url, take
        self._seen: deque[str] = deque(maxlen=_REMEMBERED)
        self.socket_mode_request_listeners.append(self._receive)

    def issue_new_wss_url(self) -> str:
        return self._new_url()

    def keep_open(self) -> None:
        self._drop_if_dead()
        if not self.is_connected():
            self.connect_to_new_endpoint()
        if not self.is_connected():
            raise ChatError(
                "Slack's socket does not open, so buttons do nothing. Allow WebSockets."
            )

    def _drop_if_dead(self) -> None:
        # Left alone, the library is deaf for half a minute after a connection is cut.
        if session := self.current_session:
            try:
                session.ping(f"{session.session_id}:{time.time()}")
            except OSError:
                session.disconnect()

    def _receive(self, _client: object, request: SocketModeRequest) -> None:
        # Slack redelivers an envelope whose acknowledgement it missed.
        key = request.payload.get("event_id") or request.envelope_id
        is_new = key not in self._seen
        self._seen.append(key)
        try:
            self.send_socket_mode_response({"envelope_id": request.envelope_id})
        finally:
            self._pass_on(request.payload, is_new)

    def _pass_on(self, payload: dict[str, Any], is_new: bool) -> None:
        try:
            if is_new:
                self._take(payload)
        except Exception as error:
            log.error(describe(error), job="Slack")
