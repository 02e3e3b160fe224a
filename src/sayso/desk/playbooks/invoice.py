"""Sends the record's invoice, as a link or a PDF."""

import re
from pathlib import Path

from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.playbooks.request import File, Stop
from sayso.desk.reasons import Reason

MAX_INVOICE_BYTES = 5_000_000


def answer(order: Order, say: Voice) -> Part | Stop:
    invoice = order.details.invoice
    if fault := order.details.unreadable.get("invoice"):
        return _lacking(f"The record's invoice {fault}. Correct it.")
    if not invoice:
        return _lacking("The record has no invoice. Add its link, or the path of its PDF.")
    if re.match(r"https?://", invoice, re.IGNORECASE):
        return paragraph(say("invoice.link", link=invoice))
    file = _read(Path(invoice))
    if isinstance(file, Stop):
        return file
    return paragraph(say("invoice.attached")) + Part(files=(file,))


def _read(path: Path) -> File | Stop:
    """The PDF at a path. Its source has checked that it lies in a folder of invoices."""
    if not (path.is_absolute() and path.is_file()):
        return _lacking(f"There is no file {path}. Put the invoice there.")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_INVOICE_BYTES + 1)
    except OSError as error:
        return _lacking(f"Cannot read the invoice {path}: {error.strerror}.")
    if len(content) > MAX_INVOICE_BYTES:
        return _lacking(f"The invoice {path} is over {MAX_INVOICE_BYTES:,} bytes. Use a link.")
    if b"%PDF-" not in content[:1024]:
        return _lacking(f"The invoice {path} is no PDF. Save it as one.")
    return File(path.name, "application/pdf", content, str(path))


def _lacking(note: str) -> Stop:
    return Stop(Reason.MISSING_FACT, note)
