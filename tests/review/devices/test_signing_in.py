"""Double taps, pasted links, a further phone, and browsers that can be told apart."""

import re
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from fastapi.testclient import TestClient

from sayso.cli.phone import check_address
from sayso.config.server import ServerSettings
from sayso.gate.tokens import TOKEN, id_of
from sayso.net.http import Client
from sayso.review import credentials
from sayso.review.sessions import browser_name
from tests.support.browser import Browser, words_of

IPHONE = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1"
)
CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"


def stranger(sayso, **headers):
    return TestClient(sayso.app, headers={"Accept": "text/html"} | headers)


def new_link(sayso):
    return f"/signin/{sayso.services.issue_token('signin', 'owner')}"


def fields_of(page, action=None):
    (form,) = (each for each in lxml.html.fromstring(page.text).forms if each.action == action)
    return dict(form.form_values())


def active(sayso, kind):
    listed = credentials.credentials(sayso.services)
    return [each for each in listed if (each.token.kind, each.state) == (kind, "active")]


def twice_at_once(tap):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda _: tap(), range(2)))


def test_a_double_tap_on_sign_in_gives_one_session_and_anyone_else_none(sayso):
    link = new_link(sayso)
    own, anothers = (fields_of(stranger(sayso).get(link)) for _ in range(2))

    # A browser drops the first answer, so the second tap comes without its cookie.
    pages = twice_at_once(lambda: stranger(sayso).post(link, data=own))

    assert ([page.status_code for page in pages], len(active(sayso, "session"))) == ([200, 200], 1)
    assert [stranger(sayso).post(link, data=each).status_code for each in (anothers, {})] == [
        401
    ] * 2
    sayso.clock.advance(minutes=1)
    assert stranger(sayso).post(link, data=own).status_code == 401


def test_a_link_leads_the_browser_that_used_it_to_the_queue(sayso):
    link, browser = new_link(sayso), stranger(sayso)
    browser.post(link)
    assert [browser.get(link).url.path, browser.post(link).url.path] == ["/", "/"]
    assert "works once" in words_of(stranger(sayso).get(link))


def test_a_double_tap_makes_or_rotates_one_token(sayso):
    browser, before = Browser(sayso), len(active(sayso, "agent"))
    form = fields_of(browser.client.get("/credentials"), "/credentials") | {"agent": "helper"}

    def token_from(path):
        pages = twice_at_once(lambda: browser.client.post(path, data=form))
        (value,) = {TOKEN.search(page.text)[0] for page in pages}
        assert len(active(sayso, "agent")) == before + 1
        return value

    made = token_from("/credentials")
    rotated = token_from(rotate := f"/credentials/{id_of(made)}/rotate")

    assert [bool(sayso.services.identify(each, ["agent"])) for each in (made, rotated)] == [0, 1]
    assert Browser(sayso).submit(rotate).status_code == 404
    sayso.clock.advance(minutes=1)
    for path in ("/credentials", rotate):
        assert not TOKEN.search(browser.client.post(path, data=form).text)
    revoked = twice_at_once(lambda: browser.submit(f"/credentials/{id_of(rotated)}/revoke"))
    assert ({page.status_code for page in revoked}, len(active(sayso, "agent"))) == ({200}, before)


def test_a_pasted_link_signs_in_and_leads_to_the_page_that_was_wanted(sayso):
    app = stranger(sayso)
    form = fields_of(app.get("/learning"), "/signin")
    assert "not a sign-in link" in words_of(app.post("/signin", data=form | {"link": "hello"}))

    pasted = f"Do not pass it on. {sayso.services.sign_in_link('owner')}\n"
    foreign = app.post("/signin", data={"link": pasted}, headers={"Sec-Fetch-Site": "cross-site"})
    page = app.post("/signin", data=form | {"link": pasted})

    assert (foreign.status_code, page.status_code, page.url.path) == (403, 200, "/learning")


@pytest.mark.parametrize("onward", ["//other.example", "https://other.example", "/\\other.example"])
def test_signing_in_leads_to_no_other_site(sayso, onward):
    fields = {"link": new_link(sayso), "onward": onward}
    answer = sayso.client.post("/signin", data=fields, follow_redirects=False)
    assert answer.headers["location"] == "/"


def test_a_phone_is_added_only_under_an_address_that_it_can_reach(sayso):
    browser = Browser(sayso)
    page = browser.submit("/me/phone")
    assert ("sayso address" in page.text, TOKEN.search(page.text)) == (True, None)
    sayso.restart(server=sayso.site.settings["server"] | {"public_url": "http://shop.example"})
    browser.client = TestClient(sayso.app, cookies=browser.client.cookies)

    pages = twice_at_once(lambda: browser.submit("/me/phone", nonce="same"))

    (link,) = {re.search(r"http://shop\.example(/signin/\w+)", page.text)[1] for page in pages}
    phone = stranger(sayso)
    assert phone.post(link).status_code == 200
    browser.submit("/signout")
    assert phone.get("/").status_code == 401


def test_doctor_finds_sayso_at_a_new_address_once_it_has_restarted(sayso, monkeypatch):
    def through_a_proxy(_client, request, _limit):
        return sayso.client.get(request.url.path, headers={"Host": request.url.host})

    monkeypatch.setattr(Client, "send", through_a_proxy)
    public = {"public_url": "https://shop.example"}
    assert "Restart Sayso" in check_address(ServerSettings(**public)).message
    sayso.restart(server=sayso.site.settings["server"] | public)
    assert check_address(ServerSettings(**public)).verdict == "ok"


def test_signed_in_browsers_have_names_and_a_last_use(sayso):
    phone = stranger(sayso, **{"User-Agent": IPHONE})
    phone.post(new_link(sayso))
    sayso.clock.advance(days=2)
    phone.get("/me")
    day = f"{active(sayso, 'session')[0].created_at:%Y-%m-%d}"

    page = Browser(sayso).read("/credentials")

    listed = re.search(r"A browser This browser .* Safari on iPhone Last used (\S+)", page)
    assert listed[1] > day


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        (IPHONE.replace("Version/18.1", "CriOS/131.0"), "Chrome on iPhone"),
        (f"Mozilla/5.0 (Linux; Android 10; K) {CHROME}", "Chrome on Android"),
        (f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {CHROME} Edg/131.0.0.0", "Edge on Windows"),
        ("Mozilla/5.0 (Macintosh; rv:133.0) Gecko/20100101 Firefox/133.0", "Firefox on Mac"),
        ("<script>", "A browser"),
    ],
)
def test_a_browser_is_named_in_our_own_words(user_agent, name):
    assert browser_name(user_agent) == name
