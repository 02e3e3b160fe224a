"""Sorts a mail's parts into text and files, and tells real attachments from mere logos."""

import binascii
import re
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import unquote

import imagesize

from sayso.mail.html import MAX_HTML_TAGS, Image, TextBudget, render_html
from sayso.mail.message import Attachment, UnreadableMail
from sayso.mail.mime import Part

MAX_TEXT_BYTES = 5_000_000  # Of all text parts together, less images written into the HTML.

_TEXT_TYPES = ("text/plain", "text/html", "text/enriched", "text/richtext", "text/markdown")
_ENCRYPTED_TYPES = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
_PGP_MESSAGE = re.compile(r"^-----BEGIN PGP MESSAGE-----", re.MULTILINE)
# Only long runs, or any amount of words and lines could pass for a picture.
_DATA_URI = re.compile(rb";base64,(?:\s{0,20}+[A-Za-z0-9+/]{40,}+)++")
_CONTROL_BYTES = bytes([*range(1, 9), *range(16, 27), *range(28, 32)])
_HTML_DOCUMENT = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)

# --- Attachments and pictures

Size = tuple[float, float]
File = tuple[Attachment, bytes]

MAX_LOGO_BYTES = 300_000
MAX_UNMEASURED_LOGO_BYTES = 30_000  # Where the picture's size in pixels is unknown.
MAX_LOGO_SIDE = 320
MAX_BANNER: Size = (800, 200)
MIN_SCREENSHOT_HEIGHT = 300
MIN_PICTURE_SIDE = 640

_PHONE_WIDTHS = {750, 828, 1080, 1125, 1170, 1179, 1206, 1242, 1284, 1290, 1320, 1344, 1440}
_SCREENSHOT_NAME = re.compile(
    r"screen ?shot|bildschirmfoto|capture d|captura de|schermata|scherm(?:afbeelding|opname)", re.I
)
_SIGNATURE_TYPES = re.compile(
    r"application/(?:x-)?(?:pkcs7-signature|pgp-signature|pgp-keys|applefile)"
    r"|text/(?:x-)?(?:vcard|amp-html|watch-html)"
)
_IMAGE_URI = re.compile(r"data:(image/[\w.+-]{1,40});base64,", re.ASCII)
_UUENCODED_FILE = re.compile(r"^begin [0-7]{3} (\S.{0,200})\nM", re.MULTILINE)


@dataclass
class Body:
    """A mail's texts and files.

    The text is held twice: `plain` prefers the plain alternative, and `rich` the HTML one.
    """

    plain: list[str] = field(default_factory=list)
    rich: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    files: list[Part] = field(default_factory=list)
    budget: TextBudget = field(default_factory=TextBudget)


def read_body(root: Part) -> Body:
    """Read every part. Raises `UnreadableMail` for text that is encrypted, binary or too long."""
    _check_size([part for part in root.parts() if _is_text(part)])
    body = Body()
    body.plain, body.rich = _read(root, body)
    return body


def real_files(body: Body) -> list[File]:
    """The files that the sender meant to send, including pasted pictures, with their content."""
    # Where a picture is shown twice, the sender's own use of it counts.
    shown = sorted(body.images, key=lambda image: not image.quoted)
    by_source = {unquote(image.source).lower().removeprefix("cid:"): image for image in shown}
    files = [
        (Attachment(part.filename, part.content_type, len(part.body)), part.body)
        for part in body.files
        if not _is_decoration(part, by_source)
    ]
    files += filter(None, map(_pasted_picture, body.images))
    for text in body.plain:
        for name in _UUENCODED_FILE.findall(text):
            files.append((Attachment(name, "application/octet-stream", 0), b""))
    return files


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
    """Whether it has too many control bytes to be text. UTF-16 is known by its BOM or NULs."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or data.count(0) * 4 > len(data):
        return False
    controls = len(data) - len(data.translate(None, _CONTROL_BYTES))
    return controls > 16 and controls * 20 > len(data)


def _unflow(text: str, *, delete_space: bool) -> str:
    """Join the lines of format=flowed text (RFC 3676).

    A line that ends in a space goes on in the next line of the same quote depth.
    """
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


def _is_decoration(part: Part, shown: dict[str, Image]) -> bool:
    if _SIGNATURE_TYPES.fullmatch(part.content_type) or not (part.body or part.filename):
        return True
    if _SCREENSHOT_NAME.match(part.filename):
        return False
    image = shown.get(part.content_id) if part.content_id else None
    if image:
        return _is_logo(part.body, image)
    disposition = part.get_content_disposition()
    is_embedded = disposition == "inline" or (part.content_id and not disposition)
    return part.content_type.startswith("image/") and bool(is_embedded) and _is_logo(part.body)


def _pasted_picture(image: Image) -> File | None:
    if not (uri := _IMAGE_URI.match(image.source)):
        return None
    try:
        data = binascii.a2b_base64(image.source[uri.end() :].encode() + b"==")
    except binascii.Error:
        return Attachment("", uri[1], 0), b""
    return None if _is_logo(data, image) else (Attachment("", uri[1], len(data)), data)


def _is_logo(data: bytes, image: Image | None = None) -> bool:
    """Whether a picture is small enough, or shaped so, as to be decoration."""
    width, height = imagesize.get(BytesIO(data[:MAX_LOGO_BYTES]))
    if _is_phone_screenshot(width, height):
        return False
    if image and image.quoted:
        return True
    if width <= 0 or height <= 0:
        return len(data) <= MAX_UNMEASURED_LOGO_BYTES
    # A photo or a screenshot stays one, however small the client draws it.
    if len(data) > MAX_LOGO_BYTES or _is_a_large_picture(width, height):
        return False
    shown = _shown_size((width, height), image)
    return max(shown) <= MAX_LOGO_SIDE or (shown[0] <= MAX_BANNER[0] and shown[1] <= MAX_BANNER[1])


def _is_phone_screenshot(width: int, height: int) -> bool:
    """Whether it has the shape of a phone's screenshot, even a shrunk or cropped one."""
    is_cropped = width in _PHONE_WIDTHS and height != width and width < height * 1.8
    return height >= MIN_SCREENSHOT_HEIGHT and (height >= width * 1.6 or is_cropped)


def _is_a_large_picture(width: int, height: int) -> bool:
    """Whether it is big and shaped like a photo. A big logo is a square or a strip."""
    short, long = sorted((width, height))
    return short >= MIN_PICTURE_SIDE and 1.2 < long / short < 2.4


def _shown_size(natural: Size, image: Image | None) -> Size:
    if image and image.width and image.height:
        return image.width, image.height
    if image and (side := image.width or image.height):
        scale = side / natural[0 if image.width else 1]
        return natural[0] * scale, natural[1] * scale
    return natural
