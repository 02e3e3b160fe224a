"""Installing, passkeys and notifications in Chromium, which takes `localhost` for HTTPS."""

import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from sayso.review.push import protocol
from tests.review.browser.pages import check, press, sign_out
from tests.support.emulators.push import PushService
from tests.support.waiting import eventually

AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}
# Chromium would subscribe at its maker's service, so the emulated one stands in.
SUBSCRIBE = """
const { endpoint, ...keys } = %s;
const subscription = { toJSON: () => ({ endpoint, keys }), unsubscribe: async () => true };
PushManager.prototype.subscribe = PushManager.prototype.getSubscription = async () => subscription;
"""
CACHED = """async () => (await (await caches.open("offline")).keys()).map(({ url }) => url)"""


def sign_in(sayso, page):
    page.goto(sayso.services.sign_in_link("owner").replace("127.0.0.1", "localhost"))
    page.get_by_role("button", name="Sign in as owner").dblclick()
    page.wait_for_url("**/")
    page.goto(f"{page.url}me")


@pytest.fixture
def page(open_page):
    return open_page("phone", permissions=["notifications"])


def test_a_passkey_is_added_and_signs_in_with_one_tap(sayso, page):
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})
    sign_in(sayso, page)
    press(page, "Add a passkey")
    page.get_by_text("Chrome on Linux").click()
    press(page, "Add a passkey")
    expect(page.get_by_text("This device has your passkey already.")).to_be_visible()
    check(page, "passkeys")

    sign_out(page)
    page.goto(f"{page.url}credentials")
    check(page, "signed-out")
    press(page, "Sign in with a passkey")

    expect(page.get_by_text("This browser", exact=True)).to_be_visible()


def test_notifications_are_switched_on_and_go_on_after_signing_in_again(sayso, page, monkeypatch):
    with closing(PushService(monkeypatch)) as service:
        subscription = service.subscription(protocol.public_key(sayso.services))
        page.add_init_script(SUBSCRIBE % json.dumps(subscription))
        sign_in(sayso, page)
        switch = page.get_by_role("switch", name="Notifications")
        switch.click()
        expect(switch).to_be_checked()
        sign_out(page)
        sign_in(sayso, page)
        expect(switch).to_be_checked()

        sayso.bot.draft()
        sayso.run_server_job("push")

        (message,) = service.messages()
    devtools = page.context.new_cdp_session(page)
    devtools.send("ServiceWorker.enable")
    origin = page.url.removesuffix("/me")
    delivery = {"origin": origin, "registrationId": "0", "data": json.dumps(message)}
    devtools.send("ServiceWorker.deliverPushMessage", delivery)
    shown = "async () => (await (await navigator.serviceWorker.ready).getNotifications())[0]?.data"
    assert eventually(lambda: page.evaluate(shown), "the notification") == message["path"]


def test_the_app_can_be_installed_and_keeps_only_its_offline_page(sayso, page, server_url):
    sayso.receive()
    page.goto("/next")
    page.evaluate("navigator.serviceWorker.ready.then(() => true)")
    page.reload()
    devtools = page.context.new_cdp_session(page)
    faults = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {each["errorId"] for each in faults} <= {"in-incognito"}
    kept = {url.removeprefix(server_url) for url in page.evaluate(CACHED)}
    assert {each for each in kept if not each.startswith("/static/")} == {"/offline"}

    page.context.set_offline(True)
    page.reload()

    expect(page.get_by_role("heading", name="Sayso cannot be reached")).to_be_visible()
    check(page, "offline")


def test_the_page_for_adding_a_phone_fits_and_passes_axe(sayso, page):
    sayso.restart(server=sayso.site.settings["server"] | {"public_url": "https://shop.example"})
    page.goto("/me")
    press(page, "Show code")
    expect(page.get_by_role("img", name="The link as a QR code")).to_be_visible()
    check(page, "add-phone")
