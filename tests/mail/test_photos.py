"""Re-encoding a stranger's pictures."""

import pytest

from sayso.mail import photos
from tests.support.pictures import SECRET, bomb, opened, picture, sideways_photo

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def test_a_photo_comes_out_upright_in_two_sizes_and_without_its_metadata():
    photo = photos.reencode(sideways_photo())

    assert opened(photo.large).size == (900, 1200)
    assert opened(photo.thumbnail).size == (300, 400)
    assert SECRET not in photo.large + photo.thumbnail
    assert not opened(photo.large).getexif()


def test_a_large_transparent_picture_becomes_a_smaller_jpeg_on_white():
    large = opened(photos.reencode(picture((4096, 64), "PNG", "RGBA", (0, 0, 0, 0))).large)

    assert (large.format, large.size) == ("JPEG", (2048, 32))
    assert large.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    "content",
    [bomb(), picture()[:2000], SVG, picture((50, 50), "TIFF"), b""],
    ids=["bomb", "cut short", "svg", "tiff", "empty"],
)
def test_anything_else_is_no_photo(content):
    assert photos.reencode(content) is None


def test_a_picture_that_takes_too_long_is_no_photo(monkeypatch):
    monkeypatch.setattr(photos, "MAX_SECONDS", 0)
    assert photos.reencode(picture()) is None
