"""A mail's files: each as a download, and a photo also re-encoded in two sizes."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Request, Response

from sayso.gate.refusal import not_found
from sayso.processes.server.api.approvals import Number
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Viewer
from sayso.review.attachments import MailFile, files_in_thread

router = APIRouter(prefix="/mail/{id}/files/{seq}/{number}")

# A second policy adds to that of every page.
_INERT = {"Content-Security-Policy": "sandbox", "Cross-Origin-Resource-Policy": "same-origin"}


def _file(
    id: str,
    seq: Annotated[int, Path(ge=1, lt=2**63)],
    number: Number,
    services: TheServices,
    reviewer: Viewer,
) -> MailFile:
    conversation = services.stops.get(id, reviewer)
    with services.database.read() as connection:
        files = files_in_thread(services.database, connection, conversation, seq)
    if number > len(files):
        raise not_found("attachment")
    return files[number - 1]


TheFile = Annotated[MailFile, Depends(_file)]


@router.get("")
def download(file: TheFile) -> Response:
    """Return a file as it was sent. Never with its own type: a browser must save it, not run it."""
    if (content := file.content()) is None:
        raise not_found("attachment")
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"}
    return Response(content, 200, _INERT | saved_as, "application/octet-stream")


@router.get("/view")
def view_photo(id: str, request: Request, file: TheFile) -> Response:
    """Show a photo on a page, since an installed app has no way back from a bare image."""
    if file.photo() is None:
        raise not_found("photo")
    return render(request, "photo.html", file=file, mail_id=id)


@router.get("/{size}")
def show_photo(size: Literal["thumbnail", "large"], file: TheFile) -> Response:
    if (photo := file.photo()) is None:
        raise not_found("photo")
    return Response(photo.large if size == "large" else photo.thumbnail, 200, _INERT, "image/jpeg")
