"""Invited colleagues: what they may do, and that nothing but an invitation makes one."""

import re
from datetime import timedelta

import pytest

from sayso.gate.actor import Actor
from tests.cli.maintenance.steps import back_up, go_back_to, snapshot, succeeds
from tests.settings.steps import (
    Guest,
    invitation_page,
    invite,
    link_on,
    nonce_on,
    remove,
    stored_invitation,
    write_by_hand,
)
from tests.support.browser import Browser, words_of
from tests.support.chats import SteppedChat
from tests.support.mailboxes import LocalMailbox

ANNA = Actor("reviewer", "Anna")


def add_mailboxes(sayso, **owners):
    for name, keys in owners.items():
        (sayso.site.folder / name).mkdir()
        mailbox = LocalMailbox(sayso.site.folder / name).settings | {"address": f"{name}@a.example"}
        sayso.site.settings["mailboxes"][name] = mailbox | keys
    sayso.restart()


def test_a_link_signs_the_colleague_in_once_within_a_week_and_they_can_send(sayso):
    owner = Browser(sayso)
    nonce = nonce_on(owner)
    page, again = (invitation_page(owner, " Anna  Lee ", nonce=nonce) for _ in range(2))
    link = link_on(page)
    assert link == link_on(again)
    owner.submit("/signout")
    sayso.clock.advance(days=6)

    assert Guest(sayso, link).is_signed_in
    assert sayso.client.post(link).status_code == 401
    sayso.receive()
    card = sayso.api("reviewer", "Anna Lee").approve(sayso.card())
    sayso.run_until_idle()
    assert (card["approved_by"], len(sayso.sent())) == ("Anna Lee", 1)


def test_a_link_is_a_qr_code_only_if_a_phone_can_open_it(sayso):
    assert "QR code" not in invitation_page(Browser(sayso), "Anna").text
    sayso.restart(server=sayso.site.settings["server"] | {"public_url": "https://sayso.example"})
    owner = Guest(sayso, sayso.services.sign_in_link("owner"))
    assert "QR code" in invitation_page(owner, "Ben").text


def test_a_colleague_reads_and_decides_on_the_invitations_accounts_alone(sayso):
    sayso.site.settings["outbound_messages"] = {}  # So every reviewer decides.
    add_mailboxes(sayso, sales={"owners": ["owner"]}, private={})
    invite(sayso, accounts=["sales"])
    sayso.receive()
    anna, desks_card = sayso.api("reviewer", "Anna"), sayso.card()
    hers, private = (
        sayso.bot.draft(account=each, recipient_id="cy@customer.example")
        for each in ("sales", "private")
    )

    assert [each["id"] for each in anna.cards()] == [hers["id"]] and anna.mails() == []
    for card in (desks_card, private):
        assert anna.get(f"/approvals/{card['id']}").status_code == 403
        assert anna.decide("approve", card).status_code == 403
    browser = Browser(sayso, "Anna")
    for path in ("/", "/mail?q=1042", "/cards", "/overview", "/log", "/connections", "/learning"):
        assert not re.search("ada@|Ada Ex|support|private", browser.read(path)), path
    assert sayso.api("agent", "helper:Anna").propose().status_code == 403
    assert anna.approve(hers)["status"] == "approved"

    del sayso.site.settings["mailboxes"]["private"]
    sayso.restart()
    assert sayso.api("reviewer", "Anna").get(f"/approvals/{private['id']}").status_code == 403


def test_a_colleague_never_has_more_than_their_inviter(sayso):
    add_mailboxes(sayso, sales={"owners": ["owner"]})
    sam = Browser(sayso, "sam")
    assert invitation_page(sam, "Anna", ["support", "sales"]).status_code == 403
    anna = invite(sayso, by="sam")
    invite(sayso, "Ben")
    sayso.receive()

    assert sayso.api("reviewer", "Anna").decide("approve", sayso.card()).status_code == 403
    assert (
        sam.submit("/settings/colleagues/link", name="Ben", nonce=nonce_on(sam)).status_code == 403
    )
    assert anna.is_signed_in

    sayso.restart(mailbox={"owners": ["owner"]})
    assert "Anna" not in sayso.services.config.reviewers
    assert "sam, who invited them, no longer has" in Browser(sayso).read("/settings/colleagues")


def test_nobody_is_invited_to_anothers_personal_mailbox(sayso):
    sayso.site.settings["agents"] = {"assistant": {"mailboxes": {"sam": ["sams"]}}}
    add_mailboxes(sayso, sams={})
    assert invitation_page(Browser(sayso), "Anna", ["sams"]).status_code == 403


def test_a_colleague_changes_no_setting_and_manages_no_agent(sayso):
    sayso.restart(agents={"bot": {}})
    anna, nonce = invite(sayso), nonce_on(Browser(sayso))
    assert 'href="/settings"' not in anna.client.get("/").text
    for page in ("", "/hours", "/digest", "/colleagues", "/history", "/playbooks", "/wording"):
        assert anna.client.get(f"/settings{page}").status_code == 403
    fields = {"seen": 9, "at": "09:00", "name": "Anna", "accounts": "support", "nonce": nonce}
    for action in (
        *("hours", "hours/reset", "digest", "look-again", "history/1/undo", "unused/1/discard"),
        *("colleagues", "colleagues/link", "colleagues/remove"),
    ):
        assert anna.submit(f"/settings/{action}", **fields).status_code == 403
    assert "bot" not in anna.read("/credentials")
    assert "for good" not in anna.read("/ask")  # That key would refuse a colleague's name.
    assert "Colleague invited" not in anna.read("/log")


@pytest.mark.parametrize(
    "name", ["owner", "OWNER", "0wner", "Ówner", "оwner", "o.wner", "Sarn", "Anna", "anna", "Sayso"]
)
def test_a_name_that_could_be_taken_for_anothers_is_refused_and_kept(sayso, name):
    invite(sayso)
    page = invitation_page(Browser(sayso), name)
    assert page.status_code == 400 and f'value="{name}"' in page.text
    assert list(sayso.services.config.reviewers) == ["owner", "sam", "Anna"]


def test_a_name_passes_neither_from_the_file_to_a_colleague_nor_back(sayso):
    sayso.api("reviewer", "sam")
    invite(sayso)
    annas_token = sayso.services.issue_token("reviewer", "Anna")

    sayso.restart(reviewers={"owner": {}, "Anna": {}})

    assert sayso.services.identify(annas_token, ["reviewer"]) is None
    assert "The name sam is taken" in words_of(invitation_page(Browser(sayso), "sam"))


def test_removal_ends_all_that_they_hold_and_a_new_invitation_revives_none(sayso):
    browser, owner = invite(sayso), Browser(sayso)
    anna, agent = sayso.api("reviewer", "Anna"), sayso.api("agent", "helper:Anna")
    unused = link_on(owner.submit("/settings/colleagues/link", name="Anna", nonce=nonce_on(owner)))
    sayso.receive()
    sayso.services.team.take(sayso.last_mail()["id"], ANNA)
    absence = {"until": str(sayso.services.today() + timedelta(days=7)), "deputy": "Anna"}
    sayso.owner.request("PUT", "/absences/mine", json=absence)

    assert [remove(sayso).status_code for _ in range(2)] == [200, 200]
    assert sayso.last_mail()["taken_by"] is None
    assert [each["deputy"] for each in sayso.owner.get("/absences").json()["items"]] == [None]

    assert invite(sayso).is_signed_in
    assert not browser.is_signed_in and sayso.client.post(unused).status_code == 401
    assert [each.get("/approvals").status_code for each in (anna, agent)] == [401, 401]


def test_a_row_that_is_written_or_changed_by_hand_makes_and_widens_nobody(sayso):
    add_mailboxes(sayso, sales={"owners": ["owner"]})
    anna = invite(sayso)
    genuine = stored_invitation(sayso)

    write_by_hand(sayso, ["colleagues", "Eve"], genuine | {"name": "Eve"})
    write_by_hand(sayso, ["colleagues", "Eva"], genuine)
    write_by_hand(sayso, ["colleagues", "Anna"], genuine | {"accounts": ["support", "sales"]})

    assert list(sayso.services.config.reviewers) == ["owner", "sam"] and not anna.is_signed_in
    owner = Browser(sayso)
    assert owner.read("/settings").count("is stored, but not used") == 3
    assert words_of(owner.tap("/settings", "Discard")).count("is stored, but not used") == 2


def test_a_removed_colleague_who_is_put_back_does_not_become_the_files_namesake(sayso):
    invite(sayso)
    annas_token = sayso.services.issue_token("reviewer", "Anna")
    put_back = snapshot(sayso.site)
    remove(sayso)
    put_back()

    sayso.restart(reviewers={"owner": {}, "Anna": {}})

    assert sayso.services.identify(annas_token, ["reviewer"]) is None


def test_a_restore_and_a_new_key_keep_colleagues_and_revive_no_removed_one(sayso):
    invite(sayso)
    invite(sayso, "Ben")
    backup = back_up(sayso)
    assert "give each a new link" in succeeds(sayso.site, "keys", "rotate", "--tokens")
    assert "Needs a new link" in Browser(sayso).read("/settings/colleagues")
    assert list(sayso.services.config.reviewers) == ["owner", "sam", "Anna", "Ben"]
    remove(sayso)

    go_back_to(sayso, backup)

    assert list(sayso.services.config.reviewers) == ["owner", "sam", "Ben"]


def test_a_colleague_reviews_in_a_chat_with_no_restart_but_cannot_pause(site):
    chat = SteppedChat("telegram", site)
    sayso = chat.sayso
    invite(sayso)
    chat.bot.add_workers()
    code = re.search(r"start=(\w+)", succeeds(site, "enrol", "--reviewer", "Anna"))[1]
    assert "review as Anna" in chat.command(f"start {code}", by="stranger")
    sayso.bot.draft()

    assert chat.message(button="Approve", chat="stranger")
    assert "ask who invited you" in chat.command("pause", by="stranger")
    remove(sayso)
    assert "not a reviewer" in chat.press("Approve", by="stranger", chat="stranger")
    chat.close()
