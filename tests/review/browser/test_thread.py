"""A thread with all that it can hold, and its order, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import SIZES, check
from tests.support.mails import ADA
from tests.support.pictures import picture, receive_with_files


@pytest.mark.parametrize("size", SIZES)
def test_photos_load_and_every_fold_fits_and_passes_axe(sayso, open_page, size):
    sayso.site.add_record("1050", ADA)
    reply = sayso.sent_reply()
    sayso.classifier.says("complaint")
    mail = receive_with_files(
        sayso,
        ("front.jpg", "image/jpeg", picture()),
        ("back.png", "image/png", picture((600, 900), "PNG", color="tan")),
        (f"{'receipt' * 20}.pdf", "application/pdf", b"%PDF"),
        text=f"See for yourself.\n\n{'long' * 40}\n\n> {reply['Subject']}",
        sender=f"Ada Example <{ADA}>",
        replying_to=reply,
        Reply_To="ada@elsewhere.example",
    )
    page = open_page(size)
    page.goto(f"/mail/{mail}")

    photo = page.get_by_role("img", name="Photo: front.jpg")
    expect(photo).to_have_js_property("naturalWidth", 400)
    folds = page.locator(".thread details, .order-strip > details")
    folds.evaluate_all("all => all.forEach(each => each.open = true)")
    check(page, "thread")

    with page.expect_download() as download:
        page.get_by_role("link", name="receipt.pdf").click()
    assert download.value.path().read_bytes() == b"%PDF"
    photo.click()
    expect(page.locator(".photo")).to_have_js_property("naturalWidth", 1200)
    check(page, "photo")
