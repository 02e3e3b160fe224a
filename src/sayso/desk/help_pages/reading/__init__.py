"""Makes passages of a file's bytes: its lines first, then their outline, then the passages.

A PDF or a large page is read in another process, since a bad one can take any time and memory.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from sayso.desk.help_pages.passage import Passage
from sayso.desk.help_pages.reading import markup
from sayso.desk.help_pages.reading.cutting import cut
from sayso.desk.help_pages.reading.lines import TOO_COSTLY, Unreadable
from sayso.desk.record import SourceUnavailable
from sayso.text import decode_saved_file

__all__ = ["Unreadable", "is_a_document", "is_markdown", "is_typed", "passages_in", "read_here"]

MAX_SECONDS = 60
OTHER_FORMAT = "is not Markdown, text, HTML or PDF. Save it as one of those."

_SMALL_BYTES = 30_000
_MARKDOWN = (".md", ".markdown", ".mdx")
_HTML = (".html", ".htm", ".xhtml")
# Named as left out, since the owner surely meant them to be read.
_OTHER_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf", ".pages", ".mht", ".mhtml", ".webarchive")
_STARTS_AS_HTML = re.compile(r"\s*<(?:!doctype html|html|\?xml)", re.IGNORECASE)
_NOT_TEXT = re.compile(r"[\0-\x08]|\A\{\\rtf")


def is_a_document(path: Path) -> bool:
    return path.suffix.lower() in (*_MARKDOWN, *_HTML, ".txt", ".text", ".pdf", *_OTHER_DOCUMENTS)


def is_markdown(name: str) -> bool:
    return Path(name).suffix.lower() in _MARKDOWN


def is_typed(data: bytes, name: str) -> bool:
    """Whether a readable file is Markdown or plain text, which a person can edit as it is."""
    return not (_is_pdf(data, name) or _is_html(decode_saved_file(data), name))


def passages_in(data: bytes, name: str) -> tuple[Passage, ...]:
    """The passages of the file with this name. Raises `Unreadable`."""
    if len(data) <= _SMALL_BYTES and not _is_pdf(data, name):
        return read_here(data, name)
    command = (sys.executable, "-P", "-m", __name__, name)
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(TOO_COSTLY) from None
    if done.returncode > 0:
        raise Unreadable("cannot be read. Save it again, or as plain text.")
    if done.returncode:  # It was killed, so the same bytes may be read another time.
        fix = "Check the machine's memory."
        raise SourceUnavailable(
            f"The process that reads {name} ended with {done.returncode}. {fix}"
        )
    answer = json.loads(done.stdout)
    if isinstance(answer, str):
        raise Unreadable(answer)
    return tuple(Passage(**each) for each in answer)


def read_here(data: bytes, name: str) -> tuple[Passage, ...]:
    """Like `passages_in`, in this process and so with no limit on time and memory."""
    if _is_pdf(data, name):
        from sayso.desk.help_pages.reading import pdf  # Only the other process loads pypdf.

        return cut(pdf.lines_of(data), name)
    text, suffix = decode_saved_file(data), Path(name).suffix.lower()
    if suffix in _OTHER_DOCUMENTS or _NOT_TEXT.search(text):
        raise Unreadable(OTHER_FORMAT)
    if _is_html(text, name):
        return cut(markup.lines_of_html(text), name)
    read = markup.lines_of_markdown if is_markdown(name) else markup.lines_of_text
    return cut(read(text), name)


def _is_html(text: str, name: str) -> bool:
    return Path(name).suffix.lower() in _HTML or bool(_STARTS_AS_HTML.match(text))


def _is_pdf(data: bytes, name: str) -> bool:
    return data.startswith(b"%PDF") or name.lower().endswith(".pdf")
