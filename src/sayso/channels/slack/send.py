"""Posts to Slack, in one request, and finds an unconfirmed post by its metadata."""

from collections.abc import Callable, Iterator

import httpx2

from sayso.channels import channel
from sayso.channels.http import parsed
from sayso.channels.service import CLOCK_SKEW, Service
from sayso.channels.slack import Settings, client
from sayso.channels.slack.draft import StoredDetails, text_of
from sayso.errors import SaysoError
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings
        url, timeout = settings.api_url, settings.timeout_seconds
        self._slack = Service(
            "Slack", url, settings.token, timeout=timeout, now=context.database.now
        )
        self._is_checked = False

    def check(self) -> None:
        holder = client.call(self._slack, "auth.test").user_id
        if holder != self._settings.user_id:
            raise SaysoError(f"The Slack token is that of {holder}. Correct `token` or `user_id`.")
        self._is_checked = True

    def accepts(self, draft: Draft) -> bool:
        return self._settings.origin.items() <= draft.details.items()

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        try:
            if not self._is_checked:
                self.check()
            self._require_thread(outgoing.draft)
        except SaysoError as error:
            return _not_sent(error)
        arguments = _arguments_of(outgoing.draft, outgoing.approval_id)
        response = self._slack.post_once(
            "chat.postMessage", arguments, still_claimed, _refusal, refusal_statuses=[429]
        )
        if isinstance(response, NotSent | Unknown):
            return response
        body = parsed(client.SlackResponse, response.content)
        if body and body.ok and body.ts:
            return Sent(body.ts)
        self._is_checked = False  # The next try starts with the token's check, which backs off.
        # After internal_error or fatal_error, some of the work may have been done.
        return _refusal(response) or Unknown("Slack answered the message with neither yes nor no.")

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        # Any app can copy metadata, but none can post as ours.
        ours = (self._settings.user_id, _metadata_of(outgoing.approval_id))
        found = (each for each in self._since(outgoing) if (each.user, each.metadata) == ours)
        return next((Sent(each.ts) for each in found), None)

    def _since(self, outgoing: Outgoing) -> Iterator[client.Message]:
        oldest = f"{(outgoing.attempted_at - CLOCK_SKEW).timestamp():.6f}"
        place = {"channel": outgoing.draft.recipient_id, "oldest": oldest}
        # A reply lands here too, if its thread was deleted at the last moment.
        yield from client.messages(self._slack, "conversations.history", place)
        if thread := outgoing.draft.details["thread_ts"]:
            yield from client.messages(self._slack, "conversations.replies", place | {"ts": thread})

    def _require_thread(self, draft: Draft) -> None:
        """Raise unless the thread exists. Slack would silently post to the whole channel."""
        if thread := draft.details["thread_ts"]:
            found = self._messages_at(draft.recipient_id, thread)[:1]
            if [(each.ts, each.thread_ts or each.ts) for each in found] != [(thread, thread)]:
                raise client.Refused("thread_not_found")

    def _messages_at(self, channel: str, ts: str) -> list[client.Message]:
        place: dict[str, str | int] = {"channel": channel, "limit": 1}
        try:
            return client.call(self._slack, "conversations.replies", place | {"ts": ts}).messages
        except SaysoError:  # Slack's docs have said that a bot may not ask this in a channel.
            only = {"oldest": ts, "latest": ts, "inclusive": "true"}
            return client.call(self._slack, "conversations.history", place | only).messages


def _refusal(response: httpx2.Response) -> NotSent | None:
    body = parsed(client.SlackResponse, response.content)
    refused = body.refusal() if body else None
    return _not_sent(refused) if refused else None


def _not_sent(error: SaysoError) -> NotSent:
    return NotSent(str(error), retryable=not (isinstance(error, client.Refused) and error.is_final))


def _metadata_of(approval_id: str) -> dict[str, object]:
    return {"event_type": "sayso_message", "event_payload": {"approval_id": approval_id}}


def _arguments_of(draft: Draft, approval_id: str) -> dict[str, object]:
    details = StoredDetails.model_validate(draft.details)
    return {
        "channel": draft.recipient_id,
        "text": text_of(draft),
        "mrkdwn": details.format == "mrkdwn",
        "parse": "none",
        "link_names": False,
        "unfurl_links": details.unfurl,
        "unfurl_media": details.unfurl,
        "metadata": _metadata_of(approval_id),
        **({"thread_ts": details.thread_ts} if details.thread_ts else {}),
    }
