"""Comments on GitHub, in one request, and finds an unconfirmed comment by its marker."""

from collections.abc import Callable

import httpx2
from pydantic import BaseModel

from sayso.channels import channel
from sayso.channels.github import Settings, client
from sayso.channels.http import parsed
from sayso.channels.service import CLOCK_SKEW, as_label
from sayso.errors import SaysoError
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.text import one_line

_MOVED = "It has moved. Draft it again for its new place."
_FIXES = {
    301: _MOVED,
    307: _MOVED,
    400: "Check `api_url`.",
    401: "Make a new `token`.",
    403: "Check that it is not locked, and that the token may write there.",
    404: "Check the number, and that the token may write there.",
    410: "It was deleted, or the repository has no issues.",
    422: "The text was not accepted, or too many comments came too fast.",
    429: "Wait a while.",
}


class _Error(BaseModel):
    """GitHub's own error. A proxy's page has no such fields."""

    message: str
    documentation_url: str


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings
        timeout, now = settings.timeout_seconds, context.database.now
        self._github = client.open_service(settings, settings.token, timeout, now)
        self._is_checked = False

    def check(self) -> None:
        holder = self._github.get(client.User, "user")
        if not self._is_us(holder):
            fix = "Correct `token` or `login`."
            raise SaysoError(f"The GitHub token is that of {as_label(holder.login)}. {fix}")
        self._is_checked = True

    def accepts(self, draft: Draft) -> bool:
        return self._settings.origin == draft.details

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        try:
            if not self._is_checked:
                self.check()
        except SaysoError as error:
            return NotSent(str(error), retryable=True)
        path = f"{client.path_of(outgoing.draft.recipient_id)}/comments"
        fields = {"body": _body_of(outgoing)}
        response = self._github.post_once(path, fields, still_claimed, self._refusal, _FIXES)
        if isinstance(response, NotSent | Unknown):
            return response
        if comment := parsed(client.Comment, response.content):
            return Sent(str(comment.id))
        return Unknown("GitHub answered the comment with neither yes nor no.")

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        # Anyone can copy the marker, and so can another of our drafts: the whole comment must fit.
        body, since = one_line(_body_of(outgoing)), outgoing.attempted_at - CLOCK_SKEW
        for comment in client.comments(self._github, outgoing.draft.recipient_id, since):
            if self._is_us(comment.user) and one_line(comment.body or "") == body:
                return Sent(str(comment.id))
        return None

    def _is_us(self, user: client.User | None) -> bool:
        return user is not None and user.login.lower() == self._settings.login.lower()

    def _refusal(self, response: httpx2.Response) -> NotSent | None:
        error, status = parsed(_Error, response.content), response.status_code
        if error is None:
            return None
        if status == 429 or (status == 403 and "rate limit" in error.message.lower()):
            return self._github.throttled()
        reason = f"GitHub refused the comment (HTTP {status}). {_FIXES[status]}"
        return NotSent(reason, retryable=status == 401)


def _body_of(outgoing: Outgoing) -> str:
    return f"{outgoing.draft.message_text}\n\n<!-- sayso:{outgoing.approval_id} -->"
