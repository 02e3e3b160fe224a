import pytest

from tests.mail.samples import file, html, multipart, png, read


@pytest.mark.parametrize("size", [(750, 300), (1080, 360), (1440, 400)])
def test_a_banner_as_wide_as_a_phone_is_still_a_logo(size):
    picture = file(png(*size), "image/png", Content_ID="<logo>")
    raw = multipart("related", html('Any news?<img src="cid:logo" width="200">'), picture)
    assert read(raw).attachments == ()
