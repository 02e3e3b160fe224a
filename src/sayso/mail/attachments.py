"""The files that the sender meant to send, as against logos and signatures."""

import binascii
import re
from io import BytesIO
from urllib.parse import unquote

import imagesize

from sayso.mail.body import Body
from sayso.mail.html import Image
from sayso.mail.message import Attachment
from sayso.mail.mime import Part

Size = tuple[float, float]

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
_DATA_URI = re.compile(r"data:(image/[\w.+-]{1,40});base64,", re.ASCII)
_UUENCODED_FILE = re.compile(r"^begin [0-7]{3} (\S.{0,200})\nM", re.MULTILINE)


def real_attachments(body: Body) -> tuple[Attachment, ...]:
    # Where a picture is shown twice, the sender's own use of it counts.
    shown = sorted(body.images, key=lambda image: not image.quoted)
    by_source = {unquote(image.source).lower().removeprefix("cid:"): image for image in shown}
    files = [
        Attachment(part.filename, part.content_type, len(part.body))
        for part in body.files
        if not _is_decoration(part, by_source)
    ]
    files += filter(None, map(_pasted_picture, body.images))
    for text in body.plain:
        for name in _UUENCODED_FILE.findall(text):
            files.append(Attachment(name, "application/octet-stream", 0))
    return tuple(files)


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


def _pasted_picture(image: Image) -> Attachment | None:
    if not (uri := _DATA_URI.match(image.source)):
        return None
    try:
        data = binascii.a2b_base64(image.source[uri.end() :].encode() + b"==")
    except binascii.Error:
        return Attachment("", uri[1], 0)
    return None if _is_logo(data, image) else Attachment("", uri[1], len(data))


def _is_logo(data: bytes, image: Image | None = None) -> bool:
    width, height = imagesize.get(BytesIO(data[:MAX_LOGO_BYTES]))
    if _is_a_phones_screen(width, height):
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


def _is_a_phones_screen(width: int, height: int) -> bool:
    """Whole, even if the mail app shrank it to 320 pixels, or cropped at the top and bottom."""
    is_cropped = width in _PHONE_WIDTHS and height != width and width < height * 1.8
    return height >= MIN_SCREENSHOT_HEIGHT and (height >= width * 1.6 or is_cropped)


def _is_a_large_picture(width: int, height: int) -> bool:
    """A logo in high resolution is a square or a strip."""
    short, long = sorted((width, height))
    return short >= MIN_PICTURE_SIDE and 1.2 < long / short < 2.4


def _shown_size(natural: Size, image: Image | None) -> Size:
    if image and image.width and image.height:
        return image.width, image.height
    if image and (side := image.width or image.height):
        scale = side / natural[0 if image.width else 1]
        return natural[0] * scale, natural[1] * scale
    return natural
