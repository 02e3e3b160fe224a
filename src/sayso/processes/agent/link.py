"""The agent's only way to the rest of Sayso: HTTP, to the server."""

import os
from collections.abc import Collection
from typing import Any

import httpx2
from pydantic import TypeAdapter

from sayso.assistant.protocol import TurnJob, TurnResult
from sayso.config import Config
from sayso.desk.classification import Heartbeat, Job, ModelOutput
from sayso.desk.help_pages import Edition
from sayso.desk.lessons import Learnt, Lesson, Versions
from sayso.errors import SaysoError
from sayso.gate import keys
from sayso.processes.signals import SUPERVISED

LEASE_WAIT_SECONDS = 20
_LEASE_LOST = 409
_EDITION = TypeAdapter(Edition)
_LESSONS = TypeAdapter(list[Lesson])


class ServerUnavailable(SaysoError):
    """The server cannot be reached, which is usual for a moment whenever it starts."""

    def __init__(self, message: str, cause: httpx2.TransportError | None = None) -> None:
        super().__init__(message)
        self.cause = cause


class ServerLink:
    """Calls the server with the worker's token or, given `agent`, with that built-in agent's."""

    def __init__(
        self, config: Config, agent: str | None = None, *, client: httpx2.Client | None = None
    ) -> None:
        url = None if os.environ.get(SUPERVISED) else os.environ.get("SAYSO_URL")
        self._token_file = keys.Keys(config.state_dir).token_file_of(agent)
        self._client = client or httpx2.Client(
            base_url=url or config.server.local_url,
            timeout=LEASE_WAIT_SECONDS + 10,
            trust_env=bool(url),  # A proxy must not see what goes to this machine.
        )

    def lease(self, wait: float = LEASE_WAIT_SECONDS) -> Job | None:
        """Wait for a mail to classify. Return None if none comes."""
        response = self.request("POST", "/jobs/lease", params={"wait": wait})
        return Job.model_validate_json(response.content) if response.status_code == 200 else None

    def finish(self, job: Job, result: ModelOutput) -> None:
        body = result.model_dump(mode="json") | {"lease_id": job.lease_id}
        self.request("POST", f"/jobs/{job.id}/result", accept=(_LEASE_LOST,), json=body)

    def lease_turn(self, wait: float = LEASE_WAIT_SECONDS) -> TurnJob | None:
        """Wait for an assistant's turn. Return None if none comes."""
        response = self.request("POST", "/jobs/turns/lease", params={"wait": wait})
        return TurnJob.model_validate_json(response.content) if response.content else None

    def finish_turn(self, job: TurnJob, result: TurnResult) -> None:
        path = f"/jobs/turns/{job.id}/result"
        self.request("POST", path, accept=(_LEASE_LOST,), json=result.model_dump())

    def beat(self, heartbeat: Heartbeat) -> None:
        self.request("POST", "/jobs/heartbeat", json=heartbeat.model_dump())

    def lesson_versions(self, known: Versions, wait: float = LEASE_WAIT_SECONDS) -> Versions:
        """Wait for the versions of the desks' lessons to differ from these, and return them."""
        return dict(self.request("POST", "/jobs/lessons", params={"wait": wait}, json=known).json())

    def lessons(self, desk: str, model: str, after: int) -> list[Lesson]:
        page = {"model": model, "after": after}
        response = self.request("GET", f"/jobs/desks/{desk}/lessons", params=page)
        return _LESSONS.validate_json(response.content)

    def keep(self, desk: str, learnt: Learnt) -> None:
        self.request("POST", f"/jobs/desks/{desk}/learnt", json=learnt.model_dump(mode="json"))

    def pages(self, desk: str) -> Edition:
        return _EDITION.validate_json(self.request("GET", f"/jobs/desks/{desk}/pages").content)

    def request(
        self, method: str, path: str, accept: Collection[int] = (), **options: Any
    ) -> httpx2.Response:
        """Send a request. Raise SaysoError for any error status that is not in `accept`."""
        # Read each time, since the server writes a new one if its keys change.
        token = keys.read(self._token_file)
        if not token:
            raise ServerUnavailable(f"Waiting for the server to write {self._token_file}.")
        try:
            bearer = {"Authorization": f"Bearer {token}"}
            response = self._client.request(method, path, headers=bearer, **options)
        except httpx2.TransportError as error:
            raise ServerUnavailable(
                f"Waiting for the server at {self._client.base_url}.", error
            ) from None
        if response.status_code == 401:
            raise SaysoError(
                f"The server refuses {self._token_file}. Copy it from the server again."
            )
        if response.is_error and response.status_code not in accept:
            raise SaysoError(f"The server answered with status {response.status_code}.")
        return response
