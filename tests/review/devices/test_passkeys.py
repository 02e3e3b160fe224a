"""Who a passkey signs in, and when it stops. tests/review/browser has it in Chromium."""

import re

import pytest
from fastapi.testclient import TestClient
from webauthn.helpers import bytes_to_base64url

from sayso.cli.maintenance.rotate_keys import replace_token_key
from sayso.review import credentials, passkeys
from sayso.store import tables
from tests.cli.maintenance.steps import back_up, go_back_to
from tests.review.devices.authenticator import PRESENT, Authenticator
from tests.support.browser import Browser, words_of


def origin_of(sayso):
    return f"http://localhost:{sayso.site.port}"


def add(sayso, browser, key):
    headers = {"Origin": origin_of(sayso)}
    options = browser.submit("/me/passkeys/challenge", headers).json()
    return browser.submit("/me/passkeys", headers, answer=key.create(options))


def visitor(sayso):
    return TestClient(sayso.app, headers={"Origin": origin_of(sayso)})


def answer_of(sayso, key):
    return key.get(visitor(sayso).post("/signin/challenge").json())


def signs_in(sayso, answer):
    client = visitor(sayso)
    status = client.post("/signin/passkey", data={"answer": answer}).status_code
    assert status == client.get("/me").status_code
    return {200: True, 401: False}[status]


def ids_of(sayso, kind):
    listed = credentials.credentials(sayso.services)
    return [each.token.id for each in listed if (each.token.kind, each.state) == (kind, "active")]


@pytest.fixture
def browser(sayso):
    return Browser(sayso, "sam")


@pytest.fixture
def key(sayso, browser):
    key = Authenticator(origin_of(sayso))
    assert "The passkey is added" in words_of(add(sayso, browser, key))
    return key


def test_a_passkey_signs_its_reviewer_in_after_they_have_signed_out(sayso, browser, key):
    browser.submit("/signout")
    fields = {"answer": answer_of(sayso, key), "onward": "/me"}
    page = visitor(sayso).post("/signin/passkey", data=fields)
    assert re.search("Signed in as sam.*Last used", words_of(page))


def test_a_challenge_is_answered_once_and_within_minutes(sayso, key):
    first, second = answer_of(sayso, key), answer_of(sayso, key)
    assert [signs_in(sayso, first), signs_in(sayso, first)] == [True, False]
    sayso.clock.advance(minutes=5)
    assert not signs_in(sayso, second)


def test_a_challenge_serves_only_what_it_was_made_for(sayso, browser, key):
    headers = {"Origin": origin_of(sayso)}
    options = browser.submit("/me/passkeys/challenge", headers).json()
    assert not signs_in(sayso, key.get(options | {"rpId": "localhost"}))

    answers = [Authenticator(origin_of(sayso)).create(options) for _ in range(2)]
    tries = [(Browser(sayso), answers[0]), (browser, answers[0]), (browser, answers[1])]
    statuses = [who.submit("/me/passkeys", headers, answer=it).status_code for who, it in tries]
    assert statuses == [400, 200, 400]


@pytest.mark.parametrize("fault", [{"flags": PRESENT}, {"origin": "http://localhost:1"}])
def test_an_unverified_user_or_another_site_is_refused(sayso, browser, key, fault):
    other = Authenticator(origin_of(sayso))
    for each in (key, other):
        vars(each).update(fault)
    assert not signs_in(sayso, answer_of(sayso, key))
    assert add(sayso, browser, other).status_code == 400


def test_a_malformed_answer_is_refused(sayso, browser, key):
    sound = answer_of(sayso, key)
    parts = ("rawId", "clientDataJSON", "authenticatorData", "signature")
    damaged = [re.sub(f'("{part}": ")[^"]*', r"\1MQ", sound) for part in parts]
    for answer in ("", "1", "[" * 9000, *damaged):
        assert not signs_in(sayso, answer)
        added = browser.submit("/me/passkeys", {"Origin": origin_of(sayso)}, answer=answer)
        assert added.status_code == 400


def test_a_row_written_by_hand_signs_nobody_in(sayso, key):
    forged = Authenticator(origin_of(sayso))
    forged.id = key.id
    with sayso.services.database.write() as transaction:
        own = tables.passkeys.update().values(public_key=bytes_to_base64url(forged.public_key))
        transaction.connection.execute(own)
    assert not signs_in(sayso, answer_of(sayso, forged))


def test_a_passkey_cannot_be_handed_to_another_reviewer(sayso, key):
    with sayso.services.database.write() as transaction:
        theirs = tables.tokens.update().filter_by(kind="passkey").values(holder="owner")
        transaction.connection.execute(theirs)
    assert not signs_in(sayso, answer_of(sayso, key))


def sign_its_browser_out_from_another(sayso):
    (lost,) = ids_of(sayso, "session")
    Browser(sayso, "sam").submit(f"/credentials/{lost}/revoke")


@pytest.mark.parametrize(
    "end",
    [
        sign_its_browser_out_from_another,
        lambda sayso: sayso.restart(reviewers={"owner": {}}),
        lambda sayso: replace_token_key(sayso.services),
        lambda sayso: go_back_to(sayso, back_up(sayso)),
    ],
    ids=["lost browser", "reviewer left", "new key", "restore"],
)
def test_a_passkey_ends_like_any_other_credential(sayso, key, end):
    end(sayso)
    assert not signs_in(sayso, answer_of(sayso, key))


def test_a_passkey_is_named_and_removed_by_its_reviewer_alone(sayso, browser, key):
    (passkey,), owner = ids_of(sayso, "passkey"), Browser(sayso)
    assert signs_in(sayso, answer_of(sayso, key))
    rename, remove = f"/me/passkeys/{passkey}/name", f"/credentials/{passkey}/revoke"
    assert [owner.submit(each, name="Mine").status_code for each in (rename, remove)] == [404, 404]
    assert [browser.submit(rename, name=each).status_code for each in (" ", "x" * 61)] == [400, 413]
    assert "<b>Old</b> phone" in words_of(browser.submit(rename, name="<b>Old</b>  phone"))

    assert "The passkey is removed" in words_of(browser.submit(remove))

    assert len(ids_of(sayso, "session")) == 2  # The one that it signed in has ended.
    assert not signs_in(sayso, answer_of(sayso, key))


def test_a_phone_that_signs_all_others_out_keeps_itself_and_its_passkey(sayso, key):
    phone = visitor(sayso)
    page = phone.post("/signin/passkey", data={"answer": answer_of(sayso, key)})
    csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]
    assert phone.post("/credentials/other-browsers", data={"csrf": csrf}).status_code == 200
    assert (len(ids_of(sayso, "session")), signs_in(sayso, answer_of(sayso, key))) == (1, True)


def test_there_is_a_limit_to_ones_passkeys(sayso, browser, key, monkeypatch):
    monkeypatch.setattr(passkeys, "MOST", 1)
    assert add(sayso, browser, Authenticator(origin_of(sayso))).status_code == 409


def test_passkeys_belong_to_the_public_address_and_never_to_an_ip_address(sayso):
    def offered_at(origin):
        return sayso.client.post("/signin/challenge", headers={"Origin": origin}).json()

    assert "sayso address" in offered_at(sayso.services.config.server.url)["required_action"]
    sayso.restart(server=sayso.site.settings["server"] | {"public_url": "https://Shop.example:443"})
    assert offered_at("https://shop.example")["rpId"] == "shop.example"
    assert offered_at("https://other.example")["reason"] == "wrong_address"
