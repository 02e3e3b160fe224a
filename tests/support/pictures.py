"""Pictures, sound and unsound, and mails that carry files."""

import struct
import zlib
from io import BytesIO

from PIL import Image

from tests.support import mails

SECRET = b"Taken at 7 Mill Lane"


def picture(size=(1200, 900), kind="JPEG", mode="RGB", color="teal", **options):
    file = BytesIO()
    Image.new(mode, size, color).save(file, kind, **options)
    return file.getvalue()


def sideways_photo():
    """A photo of 900 × 1200 that is stored on its side, with `SECRET` in its metadata."""
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, SECRET.decode()
    return picture(exif=exif, comment=SECRET, xmp=SECRET) + SECRET


def bomb(side=8000):
    """A sound PNG of a few kilobytes, with more pixels than are allowed."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">2I5B", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(side * (side // 8 + 1))))
    return b"\x89PNG\r\n\x1a\n" + head + rows + chunk(b"IEND", b"")


def opened(content):
    return Image.open(BytesIO(content))


def receive_with_files(sayso, *files, **fields):
    """Deliver a mail with files, each a name, a type and its content, and return its id."""
    message = mails.mail(**{"to": sayso.mailbox.address} | fields)
    for name, content_type, content in files:
        message.add_attachment(content, *content_type.split("/"), filename=name)
    sayso.mailbox.deliver(message)
    sayso.run_desk()
    return sayso.last_mail()["id"]
