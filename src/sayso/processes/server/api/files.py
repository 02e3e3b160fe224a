"""Attachments: uploading one, and downloading those of a draft."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from sayso.gate.draft import Attachment
from sayso.inbox import uploads
from sayso.processes.server.api.approvals import Number, attachment_response
from sayso.processes.server.api.auth import Caller
from sayso.processes.server.context import TheServices

router = APIRouter(tags=["files"])

_BINARY = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.post("/files", status_code=201, openapi_extra={"requestBody": _BINARY})
async def upload(
    request: Request, services: TheServices, caller: Caller, filename: Annotated[str, Query()]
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


@router.get(
    "/approvals/{id}/attachments/{number}", response_class=Response, responses={200: _BINARY}
)
def download(id: str, number: Number, services: TheServices, caller: Caller) -> Response:
    """The bytes that would be sent."""
    return attachment_response(services, caller, id, number)
