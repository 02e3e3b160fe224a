"""Which parts of a mail are its text, and which are files."""

import re
from dataclasses import dataclass, field

from sayso.mail.html import MAX_HTML_TAGS, Image, render_html
from sayso.mail.message import UnreadableMail
from sayso.mail.mime import Part
from sayso.mail.text_budget import TextBudget

MAX_TEXT_BYTES = 5_000_000  # Of all text parts together, less images written into the HTML.

_TEXT_TYPES = ("text/plain", "text/html", "text/enriched", "text/richtext", "text/markdown")
_ENCRYPTED_TYPES = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
_PGP_MESSAGE = re.compile(r"^-----BEGIN PGP MESSAGE-----", re.MULTILINE)
# Only long runs, or any amount of words and lines could pass for a picture.
_DATA_URI = re.compile(rb";base64,(?:\s{0,20}+[A-Za-z0-9+/]{40,}+)++")
_CONTROL_BYTES = bytes([*range(1, 9), *range(16, 27), *range(28, 32)])
_HTML_DOCUMENT = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


@dataclass
class Body:
    """The text twice over: `plain` prefers the plain alternative, and `rich` the HTML one."""

    plain: list[str] = field(default_factory=list)
    rich: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    files: list[Part] = field(default_factory=list)
    budget: TextBudget = field(default_factory=TextBudget)


def read_body(root: Part) -> Body:
    _check_size([part for part in root.parts() if _is_text(part)])
    body = Body()
    body.plain, body.rich = _read(root, body)
    return body


def _check_size(texts: list[Part]) -> None:
    if sum(len(_DATA_URI.sub(b"", part.body)) for part in texts) > MAX_TEXT_BYTES:
        raise UnreadableMail(f"Its text is longer than {MAX_TEXT_BYTES:,} bytes.")
    if sum(part.body.count(b"<") for part in texts) > MAX_HTML_TAGS:
        raise UnreadableMail(f"Its HTML has more than {MAX_HTML_TAGS:,} tags.")


def _is_text(part: Part) -> bool:
    is_named_file = part.get_content_disposition() == "attachment" and bool(part.filename)
    return part.content_type in _TEXT_TYPES and not is_named_file


def _read(part: Part, body: Body) -> tuple[list[str], list[str]]:
    """The plain and the rich texts of a part. All else that it holds is added to `body`."""
    if _ENCRYPTED_TYPES.fullmatch(part.content_type):
        raise UnreadableMail("It is encrypted, or sealed inside its signature.")
    if _is_text(part):
        text = _read_text(part, body)
        return ([text], [text]) if text.strip() else ([], [])
    if not part.children:
        body.files.append(part)
    views = [_read(child, body) for child in part.children]
    if part.content_type != "multipart/alternative":
        return [t for plain, _ in views for t in plain], [t for _, rich in views for t in rich]
    views = [view for view in views if view[0]]
    return (views[0][0], views[-1][1]) if views else ([], [])


def _read_text(part: Part, body: Body) -> str:
    if _is_binary(part.body):
        raise UnreadableMail("Its text is binary data.")
    text = part.body_text()
    if part.filename:
        body.files.append(part)
    if part.content_type == "text/html" or _HTML_DOCUMENT.match(text):
        rendering = render_html(text, body.budget)
        body.hidden += [rendering.hidden_text] if rendering.hidden_text else []
        body.images += rendering.images
        text = rendering.text
    else:
        body.budget.spend(characters=len(text), lines=text.count("\n"))
        text = _without_formatting(part, text)
    if _PGP_MESSAGE.search(text):
        raise UnreadableMail("It is encrypted.")
    return text


def _without_formatting(part: Part, text: str) -> str:
    if part.content_type in ("text/enriched", "text/richtext"):
        return re.sub(r"<param>[^<]*</param>|<(<)|<[^<>]{1,60}>", r"\1", text)
    if part.parameter("format") == "flowed":
        return _unflow(text, delete_space=part.parameter("delsp") == "yes")
    return text


def _is_binary(data: bytes) -> bool:
    """A few stray control bytes are common. UTF-16 has many, and as many NULs or a mark."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or data.count(0) * 4 > len(data):
        return False
    controls = len(data) - len(data.translate(None, _CONTROL_BYTES))
    return controls > 16 and controls * 20 > len(data)


def _unflow(text: str, *, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next line of the same quote depth."""
    pieces: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        if depth != open_depth or content == "-- ":
            pieces.append(f"\n{'>' * depth} " if depth else "\n")
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows and delete_space else content)
        open_depth = depth if flows else None
    return "".join(pieces).removeprefix("\n")
