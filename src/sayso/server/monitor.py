"""Calls an outside monitor while Sayso works, so that it notices when the calls stop."""

import httpx2
import structlog
from pydantic import SecretStr

from sayso.net import http
from sayso.server.context import Running

_TIMEOUT_SECONDS = 10

log = structlog.get_logger()


class Monitor:
    def __init__(self, running: Running, url: SecretStr) -> None:
        self._running = running
        self._url = url
        self._is_failing = False

    def beat(self) -> None:
        if any(each.stops_work for each in self._running.troubles()):
            return
        problem = self._call()
        if problem and not self._is_failing:
            fix = "Check `monitoring.heartbeat_url`."
            log.warning(f"The heartbeat did not reach its monitor ({problem}). {fix}")
        elif self._is_failing and not problem:
            log.info("The heartbeat reaches its monitor again.")
        self._is_failing = problem is not None

    def _call(self) -> str | None:
        """What went wrong, in words that never quote the address."""
        url = self._url.get_secret_value()
        try:
            with http.new_client(url, _TIMEOUT_SECONDS) as client, client.stream("GET", url) as got:
                return None if got.is_success else f"HTTP {got.status_code}"
        except httpx2.HTTPError as error:
            return http.cause_of(error)
        except (httpx2.InvalidURL, ValueError):
            return "no usable address"
