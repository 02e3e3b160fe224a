"""The process that re-encodes one picture. Any error ends it, and the file stays a download."""

import sys
from io import BytesIO

from PIL import Image, ImageOps

from sayso.mail.photos import LARGE_SIDE, LENGTH_BYTES, MAX_MEMORY_BYTES, MAX_PIXELS, THUMBNAIL_SIDE
from sayso.memory import limit_memory

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")


def pixels_of(content: bytes) -> Image.Image:
    """Decode a picture's first frame, upright and no larger than the large size."""
    original = Image.open(BytesIO(content), formats=_FORMATS)
    if original.width * original.height > MAX_PIXELS:
        sys.exit("The picture has too many pixels.")
    original.draft("RGB", (LARGE_SIDE, LARGE_SIDE))
    picture = ImageOps.exif_transpose(original).convert("RGBA")
    picture.thumbnail((LARGE_SIDE, LARGE_SIDE))
    # A new image has none of the original's metadata.
    canvas = Image.new("RGB", picture.size, "white")
    canvas.paste(picture, mask=picture)
    return canvas


def as_jpeg(picture: Image.Image) -> bytes:
    file = BytesIO()
    picture.save(file, "JPEG", quality=82)
    return file.getvalue()


def main() -> None:
    limit_memory(MAX_MEMORY_BYTES)
    picture = pixels_of(sys.stdin.buffer.read())
    large = as_jpeg(picture)
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    thumbnail = as_jpeg(picture)
    sys.stdout.buffer.write(len(thumbnail).to_bytes(LENGTH_BYTES) + thumbnail + large)


if __name__ == "__main__":
    main()
