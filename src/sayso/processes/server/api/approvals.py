"""Routes for proposing drafts, deciding on them, and their attachments."""

from typing import Annotated, Literal
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Header, Path, Query, Request, Response

from sayso.channels.channel import FormField
from sayso.gate import files, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.draft import Attachment
from sayso.gate.refusal import not_found
from sayso.gate.status import STILL_WAITING, Status, Until
from sayso.inbox import edits, proposals, renewals, uploads
from sayso.inbox.proposals import DraftRequest
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Caller, Reviewer
from sayso.processes.server.api.openapi import HASH_REFUSALS, with_etag
from sayso.processes.server.api.schemas import (
    ApprovalRecord,
    Cursor,
    Edit,
    Limit,
    Listed,
    NewDraft,
    Page,
    Rejection,
    Resolution,
    Timeout,
    page_of,
)
from sayso.processes.server.api.tools import wait_for_first_look
from sayso.processes.server.context import TheServer, TheServices
from sayso.store.tables import approvals

_NEVER_IN_A_NAME = r'/\\"\x00-\x1f\x7f-\x9f\xad\u2028-\u202e\ue000-\uf8ff'
_PLAIN_NAME = f"^[. ]*[^{_NEVER_IN_A_NAME}. ][^{_NEVER_IN_A_NAME}]*$"

IfMatch = Annotated[
    str | None, Header(description="The quoted `message_hash` that you read. Without it, 428.")
]
IdempotencyKey = Annotated[str | None, Header(max_length=255, pattern=r"^[ -~]*$")]
Filename = Annotated[
    str,
    Query(
        description="A plain name, with no folder, quotes or invisible characters",
        json_schema_extra={"minLength": 1, "maxLength": 200, "pattern": _PLAIN_NAME},
    ),
]
Number = Annotated[int, Path(ge=1, description="Counted from 1")]

_BINARY = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}

router = APIRouter(prefix="/approvals", tags=["approvals"])
files_router = APIRouter(tags=["files"])


@router.post("", status_code=201, responses=with_etag(201))
async def propose(
    body: NewDraft,
    server: TheServer,
    caller: Caller,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ApprovalRecord:
    """Make a draft for a person to approve. Nothing is sent."""
    wanted = DraftRequest(**vars(body), idempotency_key=idempotency_key)
    services = server.services
    await wait_for_first_look(server, proposals.accounts_for(services, caller, wanted))
    approval = await to_thread.run_sync(proposals.propose, services, caller, wanted)
    return record_with_etag(approval, response)


@router.get("")
def list_approvals(
    services: TheServices,
    caller: Caller,
    status: Status | Literal[""] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Page[ApprovalRecord]:
    """An agent sees its own; a reviewer sees those of the mailboxes that they own."""
    where = [services.policy.visible_to(caller)]
    if status:
        where.append(approvals.c.status == status)
    if cursor:
        where.append(approvals.c.seq < int(cursor))
    with services.database.read() as connection:
        found = queries.find(connection, *where, limit=limit + 1, newest_first=True)
    return page_of(found, limit, ApprovalRecord.of)


@router.get("/{id}", responses=with_etag(200))
def get_approval(
    id: str, services: TheServices, caller: Caller, response: Response
) -> ApprovalRecord:
    """The record. Its `ETag` is the quoted `message_hash`."""
    return record_with_etag(services.decisions.get(id, caller), response)


@router.get("/{id}/wait", responses=with_etag(200))
async def wait(
    id: str,
    server: TheServer,
    caller: Caller,
    response: Response,
    timeout: Timeout = 30,
    until: Until = "decided",
) -> ApprovalRecord:
    """The draft's last edit or renewal, once it is decided or finished, or after `timeout`."""
    services = server.services

    def newest_version() -> Approval:
        approval = services.decisions.get(id, caller)
        with services.database.read() as connection:
            return queries.newest_version(connection, approval)

    def has_come(approval: Approval) -> bool:
        may_be_undone = approval.seconds_to_undo(services.database.now())
        return approval.status not in STILL_WAITING[until] and not may_be_undone

    approval = await server.watch(newest_version, has_come, timeout)
    return record_with_etag(approval, response)


@router.post("/{id}/approve", responses=with_etag(200) | HASH_REFUSALS)
def approve(
    id: str, services: TheServices, reviewer: Reviewer, response: Response, if_match: IfMatch = None
) -> ApprovalRecord:
    """Approve exactly the message with this hash. A repeat sends nothing more."""
    return record_with_etag(services.decisions.approve(id, reviewer, _hash_in(if_match)), response)


@router.get("/{id}/fields")
def list_fields(id: str, services: TheServices, reviewer: Reviewer) -> Listed[FormField]:
    """The labelled fields by which it is edited."""
    return Listed(items=list(edits.form_of(services, services.decisions.get(id, reviewer))))


@router.post("/{id}/edit", status_code=201, responses=with_etag(201) | HASH_REFUSALS)
def edit(
    id: str,
    body: Edit,
    services: TheServices,
    reviewer: Reviewer,
    response: Response,
    if_match: IfMatch = None,
) -> ApprovalRecord:
    """Replace the text, or some fields. The new record is pending, and the old one superseded."""
    edited = services.decisions.edit(id, reviewer, _hash_in(if_match), body.change())
    return record_with_etag(edited, response)


@router.post("/{id}/renew", status_code=201, responses=with_etag(201))
def renew(id: str, services: TheServices, reviewer: Reviewer, response: Response) -> ApprovalRecord:
    """Make a new, pending record of an expired one. A repeat gives the same new record."""
    return record_with_etag(renewals.renew(services, id, reviewer), response)


@router.post("/{id}/reject", responses=with_etag(200))
def reject(
    id: str,
    services: TheServices,
    reviewer: Reviewer,
    response: Response,
    body: Rejection | None = None,
) -> ApprovalRecord:
    """Reject for good, with an optional note for its creator."""
    return record_with_etag(
        services.decisions.reject(id, reviewer, body.note if body else ""), response
    )


@router.post("/{id}/cancel", responses=with_etag(200))
def cancel(id: str, services: TheServices, caller: Caller, response: Response) -> ApprovalRecord:
    """Take back your own draft."""
    return record_with_etag(services.decisions.cancel(id, caller), response)


@router.post("/{id}/resolve", responses=with_etag(200))
def resolve(
    id: str, body: Resolution, services: TheServices, reviewer: Reviewer, response: Response
) -> ApprovalRecord:
    """Say whether an unknown send left. Neither answer sends anything."""
    return record_with_etag(
        services.decisions.resolve(id, reviewer, was_sent=body.was_sent), response
    )


@files_router.post("/files", status_code=201, openapi_extra={"requestBody": _BINARY})
async def upload(
    request: Request, services: TheServices, caller: Caller, filename: Filename
) -> Attachment:
    """Store the body as a file. A draft cites it by its `sha256`, within a day."""
    content, size = bytearray(), 0
    async for chunk in request.stream():
        size += len(chunk)
        # Some excess is read and dropped, since a client that is still writing would miss the 413.
        if size <= uploads.MAX_BYTES:
            content += chunk
        elif size > 5 * uploads.MAX_BYTES:
            break
    if size > uploads.MAX_BYTES:
        raise uploads.too_large()

    def store() -> Attachment:
        with services.database.write() as transaction:
            content_type = request.headers.get("content-type", "")
            return uploads.store(transaction, caller, filename, content_type, bytes(content))

    return await to_thread.run_sync(store)


@files_router.get(
    "/approvals/{id}/attachments/{number}", response_class=Response, responses={200: _BINARY}
)
def download(id: str, number: Number, services: TheServices, caller: Caller) -> Response:
    """The bytes that would be sent."""
    return attachment_response(services, caller, id, number)


def attachment_response(
    services: ServerServices, actor: Actor, approval_id: str, number: int
) -> Response:
    """Return a draft's attachment, counted from 1, as a download."""
    attachments = services.decisions.get(approval_id, actor).draft.attachments
    if number > len(attachments):
        raise not_found("attachment")
    attachment = attachments[number - 1]
    with services.database.read() as connection:
        content = files.content_of(connection, attachment)
    if content is None:
        raise not_found("attachment")
    # Never with its own content type: a browser must save it, not run it.
    saved_as = f"attachment; filename*=UTF-8''{quote(attachment.filename, safe='')}"
    return Response(content, 200, {"Content-Disposition": saved_as}, "application/octet-stream")


def _hash_in(if_match: str | None) -> str | None:
    return if_match.strip().strip('"') if if_match else None


def record_with_etag(approval: Approval, response: Response) -> ApprovalRecord:
    """Return an approval's record, and put its hash into the response's `ETag`."""
    if approval.message_hash.isascii() and approval.message_hash.isalnum():
        response.headers["ETag"] = f'"{approval.message_hash}"'
    return ApprovalRecord.of(approval)
