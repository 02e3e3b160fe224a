"""The pages that list a desk's help pages, and write, upload, hide or remove one."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from sayso.config.load import Keys
from sayso.config.wording import MAX_PAGE_NAME, MAX_PAGES
from sayso.desk.help_pages import reading
from sayso.desk.help_pages.passage import MAX_BYTES, MAX_PASSAGES, Page
from sayso.desk.help_pages.written import read_written, text_of
from sayso.desk.record import SourceUnavailable
from sayso.gate.refusal import Refusal, not_found
from sayso.inbox.settings import Value
from sayso.processes.server.web.desk_settings.editing import (
    Changing,
    Editing,
    Viewing,
    mistake,
    typed,
)
from sayso.processes.server.web.session import FormText, Inputs
from sayso.text import one_line

MAX_TYPED = 100_000  # Characters. A longer page is changed by uploading it again.

_PASSAGES_SHOWN = 200
_TOO_LARGE = f"Help pages may hold {MAX_BYTES >> 20} MB in all. Keep only what customers ask about."

router = APIRouter(prefix="/settings/help")


@router.get("")
def show_pages(editing: Viewing) -> Response:
    return _list(editing)


@router.get("/page")
def show_page(editing: Viewing, name: str = "") -> Response:
    """The page with this name, as text and as passages, or the form for a new one."""
    page = _written(editing).get(name) or _files(editing).get(name)
    if name and not page:
        raise not_found("help page")
    text = editing.desk.settings.pages.get(name) or (page and page.passages and text_of(page))
    return _form(editing, name, name, text or "", page)


@router.post("/page")
def save_page(editing: Changing, inputs: Inputs, name: str = "") -> Response:
    title, text = one_line(typed(inputs.get("title", name))), typed(inputs.get("text", ""))
    try:
        if len(text) > MAX_TYPED:
            raise mistake("text", f"This is over {MAX_TYPED:,} characters. Upload it as a file.")
        if "preview" in inputs:
            return _form(editing, name, title, text, read_written(title, text))
        is_taken = title in _files(editing) or title in editing.desk.settings.pages
        if title != name and is_taken and editing.desk.settings.pages.get(title) != text:
            raise mistake("title", f"Another page is called “{title}”. Choose another name.")
        _store(editing, title, text, name)
    except Refusal as refusal:
        return _form(editing, name, title, text, None, refusal)
    return editing.saved("help/page", name=title)


@router.post("/upload")
def upload_page(editing: Changing, file: UploadFile) -> Response:
    name = one_line(typed(PureWindowsPath(file.filename or "").name))
    try:
        _store(editing, name, _text_in(file.file.read(MAX_BYTES + 1), name))
    except Refusal as refusal:
        return _list(editing, refusal)
    return editing.saved("help/page", name=name)


@router.post("/remove")
def remove_page(editing: Changing, name: FormText) -> Response:
    """Remove a written page. If it replaced a file, that counts again."""
    editing.save({("pages", name): None})
    return editing.saved("help")


@router.post("/hide")
def hide_file(editing: Changing, name: FormText, hidden: Annotated[bool, Form()]) -> Response:
    if hidden and name not in _files(editing):
        raise not_found("help page")
    others = set(editing.desk.settings.hidden_pages) - {name}
    editing.save({("hidden_pages",): [*sorted(others | {name} if hidden else others)]})
    return editing.saved("help")


def _text_in(data: bytes, name: str) -> str:
    if not name:
        raise mistake("file", "Choose a file first.")
    if len(data) > MAX_BYTES:
        raise mistake("file", _TOO_LARGE)
    try:
        if not reading.is_a_document(Path(name)):
            raise reading.Unreadable(reading.OTHER_FORMAT)
        return text_of(Page(name, data, reading.passages_in(data, name)))
    except reading.Unreadable as error:
        raise mistake("file", f"{name} {error}") from None
    except SourceUnavailable as error:
        raise mistake("file", str(error)) from None


def _store(editing: Editing, name: str, text: str, old_name: str = "") -> None:
    """Save a page, if it has a passage and the desk has room for it."""
    if not 0 < len(name) <= MAX_PAGE_NAME:
        raise mistake("title", f"Give the page a name of up to {MAX_PAGE_NAME} characters.")
    page = read_written(name, text)
    if not page.passages:
        nothing = f"“{name}” has nothing that a reply could quote. Write whole sentences."
        raise mistake("text", page.problem or nothing)
    written = {key: each for key, each in _written(editing).items() if key != old_name}
    if len(written := written | {name: page}) > MAX_PAGES:
        raise mistake("title", f"A desk has up to {MAX_PAGES} pages from here. Remove one.")
    hidden = editing.desk.settings.hidden_pages
    files = {key: each for key, each in _files(editing).items() if key not in hidden}
    pages = (files | written).values()
    has_too_many = sum(len(each.passages) for each in pages) > MAX_PASSAGES
    if has_too_many or sum(len(each.data) for each in pages) > MAX_BYTES:
        raise mistake("text", _TOO_LARGE)
    renamed: dict[Keys, Value] = {("pages", old_name): None} if old_name else {}
    editing.save(renamed | {("pages", name): text})


def _written(editing: Editing) -> dict[str, Page]:
    return {name: read_written(name, text) for name, text in editing.desk.settings.pages.items()}


def _files(editing: Editing) -> dict[str, Page]:
    with suppress(SourceUnavailable):  # The list says why.
        return {each.name: each for each in editing.desk.help_pages.files()}
    return {}


def _list(editing: Editing, refusal: Refusal | None = None) -> Response:
    try:
        problems = editing.desk.help_pages.problems()
    except SourceUnavailable as error:
        problems = (str(error),)
    files = _files(editing)
    pages = sorted((files | _written(editing)).values(), key=lambda each: each.name.casefold())
    return editing.page("help.html", refusal, pages=pages, files=files, problems=problems)


def _form(
    editing: Editing,
    name: str,
    title: str,
    text: str,
    page: Page | None,
    refusal: Refusal | None = None,
) -> Response:
    return editing.page(
        "help_page.html",
        refusal,
        stored=name,
        title=title,
        text=text,
        is_too_long=len(text) > MAX_TYPED and not refusal,
        page=page,
        is_a_file=name in _files(editing),
        most=_PASSAGES_SHOWN,
    )
