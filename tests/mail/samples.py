"""Builders for invented mails."""

import base64
import struct

from sayso.mail.message import MailboxContext
from sayso.mail.parse import parse_mail

SHOP = "help@shop.example"
_DEFAULTS = {
    "From": "Ada Lind <ada@home.example>",
    "To": SHOP,
    "Subject": "Order 1042",
    "Content_Type": "text/plain; charset=utf-8",
}


def part(body, **headers):
    """Underscores in a header's name become hyphens. A header of None is left out."""
    lines = (f"{name.replace('_', '-')}: {v}\r\n" for name, v in headers.items() if v is not None)
    content = body if isinstance(body, bytes) else body.replace("\n", "\r\n").encode()
    return "".join(lines).encode() + b"\r\n" + content


def mail(body="Where is my order?", **headers):
    return part(body, **(_DEFAULTS | headers))


def multipart(kind, *parts, build=mail, **headers):
    boundary = f"=_{kind.partition(';')[0]}"
    delimiter = f"\r\n--{boundary}".encode()
    body = b"".join(delimiter + b"\r\n" + each for each in parts) + delimiter + b"--\r\n"
    return build(body, Content_Type=f'multipart/{kind}; boundary="{boundary}"', **headers)


def plain(text):
    return part(text, Content_Type="text/plain; charset=utf-8")


def html(markup):
    return part(markup, Content_Type="text/html; charset=utf-8")


def file(data, content_type, **headers):
    encoded = base64.encodebytes(data)
    return part(encoded, Content_Type=content_type, Content_Transfer_Encoding="base64", **headers)


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(200)


def read(raw, **context):
    return parse_mail(raw, MailboxContext(**context))


def read_reply(body, **context):
    return read(mail(body, Subject="Re: Order 1042"), **context)


def read_html(markup, **headers):
    return read(mail(markup, Content_Type="text/html; charset=utf-8", **headers))
