"""Attachments: uploading one, and downloading those of a draft."""

from typing import Annotated
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response

from sayso.gate import files
from sayso.gate.actor import Actor
from sayso.gate.draft import Attachment
from sayso.gate.refusal import not_found
from sayso.office import Office
from sayso.outbound import uploads
from sayso.server.api.access import Caller
from sayso.server.context import TheOffice

router = APIRouter(tags=["files"])

_BINARY = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}

Number = Annotated[int, Path(ge=1, description="Counted from 1")]


@router.post("/files", status_code=201, openapi_extra={"requestBody": _BINARY})
async def upload(
    request: Request, office: TheOffice, caller: Caller, filename: Annotated[str, Query()]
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
        with office.database.write() as transaction:
            content_type = request.headers.get("content-type", "")
            return uploads.store(transaction, caller, filename, content_type, bytes(content))

    return await to_thread.run_sync(store)


@router.get(
    "/approvals/{id}/attachments/{number}", response_class=Response, responses={200: _BINARY}
)
def download(id: str, number: Number, office: TheOffice, caller: Caller) -> Response:
    """The bytes that would be sent."""
    return attachment_response(office, caller, id, number)


def attachment_response(office: Office, actor: Actor, approval_id: str, number: int) -> Response:
    for attachment in office.decisions.get(approval_id, actor).draft.attachments[
        number - 1 : number
    ]:
        with office.database.read() as connection:
            content = files.content_of(connection, attachment)
        if content is not None:
            # Never its own type: a browser must save it, not run it.
            saved_as = f"attachment; filename*=UTF-8''{quote(attachment.filename, safe='')}"
            return Response(
                content, 200, {"Content-Disposition": saved_as}, "application/octet-stream"
            )
    raise not_found("attachment")
