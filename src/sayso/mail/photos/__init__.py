"""Re-encodes a stranger's picture as a plain JPEG.

Image decoders are large C libraries, so they run in a process of their own, under limits of memory
and time. Only that process imports Pillow, and nothing of the original but its pixels comes out.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import PurePath

from sayso.mail.message import Attachment

MAX_BYTES = 25_000_000
MAX_PIXELS = 52_000_000  # A phone's 50 megapixels.
MAX_MEMORY_BYTES = 1024**3
MAX_SECONDS = 20
LARGE_SIDE = 2048
THUMBNAIL_SIDE = 400
LENGTH_BYTES = 4  # The process writes the thumbnail's length, the thumbnail, and the large size.

_KINDS = ("jpg", "jpeg", "pjpeg", "png", "gif", "webp")
_COMMAND = (sys.executable, "-P", "-m", __name__)


@dataclass(frozen=True)
class Photo:
    """One picture as two JPEG files, upright and without metadata."""

    thumbnail: bytes
    large: bytes


def may_be_a_photo(attachment: Attachment) -> bool:
    """Say whether a file's type or name claims a format that phones send."""
    suffix = PurePath(attachment.filename).suffix.lower().removeprefix(".")
    is_claimed = attachment.content_type.removeprefix("image/") in _KINDS or suffix in _KINDS
    return is_claimed and 0 < attachment.size <= MAX_BYTES


def reencode(content: bytes) -> Photo | None:
    """Return a picture's two sizes, or None if it is broken, of another format or past a limit."""
    try:
        output = subprocess.run(
            _COMMAND, input=content, capture_output=True, timeout=MAX_SECONDS, check=True
        ).stdout
    except (subprocess.SubprocessError, OSError):
        return None
    end = LENGTH_BYTES + int.from_bytes(output[:LENGTH_BYTES])
    return Photo(output[LENGTH_BYTES:end], output[end:])
