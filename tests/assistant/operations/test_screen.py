"""The credentials screen."""

from sayso.gate.tokens import id_of
from tests.assistant.operations.calls import TOKEN, result, stored, works
from tests.support.api import Api
from tests.support.browser import Browser


def path(token, action):
    return f"/credentials/{id_of(token)}/{action}"


def test_a_person_gets_the_value_of_an_agents_token_once_by_rotating_it(sayso):
    browser, old = Browser(sayso), result(sayso.api("agent", "shop:owner"), "create_token")
    assert old["id"] in browser.read("/credentials")

    (new,) = TOKEN.findall(browser.submit(path(old["secret"], "rotate")).text)

    assert (works(sayso, old["secret"]), works(sayso, new)) == (False, True)
    assert sayso.services.identify(new, ["agent"]).holder == "shop:owner"
    sayso.clock.advance(minutes=1)  # Sooner, it would be a double tap, and give the same token.
    assert browser.submit(path(old["secret"], "rotate")).status_code == 404
    page = browser.client.get("/credentials").text
    assert (id_of(new) in page, old["id"] in page) == (True, False)
    assert new[-48:] not in page + stored(sayso)


def test_a_reviewer_manages_nothing_that_reaches_anothers_mailbox(sayso):
    sayso.api("agent", "shop").draft()
    sayso.api("agent", "former").draft(account="private")
    sayso.restart(agents=sayso.site.settings["agents"] | {"former": {"accounts": ["support"]}})
    owner, sam = Browser(sayso), Browser(sayso, "sam")
    holders = ("inbox", "former", "shop:sam")
    sams = [sayso.services.issue_token("agent", holder) for holder in holders]
    sams += [
        sayso.services.issue_token("reviewer", "sam"),
        *Browser(sayso, "sam").client.cookies.values(),
    ]
    shared = sayso.services.issue_token("agent", "shop")

    owners_page, sams_page = owner.read("/credentials"), sam.read("/credentials")
    assert [each for each in (*sams, shared) if id_of(each) in owners_page] == [shared]
    assert all(id_of(each) in sams_page for each in (*sams, shared))
    for token in sams:
        for action in ("rotate", "revoke"):
            assert owner.submit(path(token, action)).status_code == 404
    assert sam.read("/credentials") == sams_page


def test_a_rotated_token_of_a_shared_agent_reaches_only_its_persons_accounts(sayso):
    sams_draft = sayso.api("agent", "inbox:sam").draft(account="private")
    browser, token = Browser(sayso), sayso.services.issue_token("agent", "inbox:owner")
    agent = Api(sayso.client, TOKEN.search(browser.submit(path(token, "rotate")).text)[0])

    assert agent.cards() == []
    assert agent.get(f"/approvals/{sams_draft['id']}").status_code == 404
    assert agent.propose(account="private").status_code == 403
    browser.submit(path(agent.token, "revoke"))
    assert not works(sayso, agent.token)


def test_a_lost_browser_is_signed_out_from_another(sayso):
    here, lost = Browser(sayso), Browser(sayso)
    (session,) = lost.client.cookies.values()
    assert here.submit(path(session, "rotate")).status_code == 409
    here.submit(path(session, "revoke"))
    assert [each.client.get("/credentials").status_code for each in (here, lost)] == [200, 401]


def test_only_the_screens_own_form_changes_a_token(sayso):
    browser, token = Browser(sayso), sayso.owner.token
    for address in (path(token, "rotate"), path(token, "revoke")):
        assert browser.client.get(address).status_code == 405
        assert browser.submit(address, csrf="old").status_code == 403
        assert browser.submit(address, {"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert sayso.owner.post(address).status_code == 401
    assert works(sayso, token)
