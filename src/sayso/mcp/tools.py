"""The tools. A class's docstring and fields are what the model reads. None approves or sends."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sayso.client import calls
from sayso.client.wire import AsyncWire
from sayso.gate.status import STILL_WAITING, Until

Result = dict[str, Any]

_SHORTCUTS = ("cc", "bcc", "in_reply_to")
_Addresses = Annotated[list[str], BeforeValidator(lambda to: [to] if isinstance(to, str) else to)]


class Tool(BaseModel):
    """The arguments of one call."""

    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    only_reads: ClassVar[bool] = False

    @abstractmethod
    async def run(self, api: AsyncWire) -> Result: ...


class CreateMessageDraft(Tool):
    """Propose a message for a person to approve. This tool does not send it: Sayso does, once it
    is approved. Never say that it was sent unless a result has the status "sent"."""

    name = "create_message_draft"

    recipient_id: str = Field(description="One mail address, or the chat or channel to write to")
    message_text: str = Field(description="The whole message, exactly as it should be sent")
    subject: str = Field(default="", description="Leave it out of a reply to get the thread's own")
    account: str | None = Field(default=None, description="Needed only if you have several")
    channel: str | None = Field(default=None, description="Such as email; seldom needed")
    cc: _Addresses = Field(default=[], description="For email")
    bcc: _Addresses = Field(default=[], description="For email")
    in_reply_to: str | None = Field(default=None, description="The Message-ID of a mail to answer")
    attachments: list[str] = Field(
        default=[], description="Digests that `sayso attach FILE` printed; never a path or a URL"
    )
    details: dict[str, Any] = Field(
        default={}, description="The channel's own fields; see details_schema in list_accounts"
    )
    callback_url: str | None = Field(
        default=None, description="Told the outcome, if the owner has allowed this address"
    )
    idempotency_key: str | None = Field(
        default=None,
        description="The same call again gives the first draft. Never reuse it for another",
    )

    async def run(self, api: AsyncWire) -> Result:
        draft = dict(self)
        shortcuts = {name: draft.pop(name) for name in _SHORTCUTS}
        key = draft.pop("idempotency_key")
        record = await api.send(calls.propose(draft, shortcuts, key))
        if record["superseded_by"]:  # A repeat, of a draft that has been edited since.
            record = await api.send(calls.newest(record["id"]))
        return _told(record)


class GetDraftStatus(Tool):
    """What became of a draft, with the reviewer's note if they rejected it. If they edited it,
    this gives the new version, with its own id and text. It can wait for the decision."""

    name = "get_draft_status"
    only_reads = True

    id: str = Field(description="From create_message_draft")
    wait_seconds: float = Field(
        default=0,
        ge=0,
        le=calls.MAX_WAIT_SECONDS,
        description="Wait up to this long. Many clients give up at 60, so prefer 50 and call again",
    )
    until: Until = Field(
        default="decided", description='"finished" also waits for the send after an approval'
    )

    async def run(self, api: AsyncWire) -> Result:
        return _told(await api.send(calls.newest(self.id, self.wait_seconds, self.until)))


class CancelDraft(Tool):
    """Take back one of your drafts, or its edited version. It is too late once the send began."""

    name = "cancel_draft"

    id: str = Field(description="From create_message_draft")

    async def run(self, api: AsyncWire) -> Result:
        newest = await api.send(calls.newest(self.id))
        return _told(await api.send(calls.cancel(newest["id"])))


class ListAccounts(Tool):
    """The accounts that you may draft from, each with its channel, the recipients that you may
    write to (null means anyone), and the schema of its details."""

    name = "list_accounts"
    only_reads = True

    async def run(self, api: AsyncWire) -> Result:
        return await api.send(calls.accounts())


TOOLS: tuple[type[Tool], ...] = (CreateMessageDraft, GetDraftStatus, CancelDraft, ListAccounts)


def _told(record: Result) -> Result:
    """The record, led by a summary that a model can pass on as it stands."""
    sentences = [record["status_text"]]
    if record["status"] == "pending":
        sentences = ["Nothing was sent. This draft is waiting for a person's approval."]
    elif (record["approved_by"] or "").startswith("rule:"):
        sentences.append("A standing rule of the owner approved it, so no person was asked.")
    if record["edited_by"]:
        sentences.append(f"{record['edited_by']} edited it: message_text is their version.")
    if record["status"] == "rejected" and record["note"]:
        sentences.append(f"The reviewer's note: {record['note']}")
    if record["status"] == "send_unknown":
        sentences.append("Do not draft it again: that could deliver it twice.")
    if record["status"] in STILL_WAITING["finished"]:
        sentences.append("get_draft_status can wait for the outcome.")
    return {"summary": " ".join(sentences)} | record
