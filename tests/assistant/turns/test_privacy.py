"""Who reads a mailbox that has no desk, and who decides on a draft that was made for a person."""

from contextlib import closing
from itertools import product

import pytest

from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.databases import both_databases
from tests.support.mails import mail

pytestmark = pytest.mark.parametrize("mailbox", ["maildir"], indirect=True)

DESK = {"main": {"mailbox": "support", "records": "requests"}}
SEARCH = ("search_mail", {})


def test_only_the_first_reviewer_reads_a_mailbox_with_no_desk_and_no_owners(assistant, sayso):
    assistant.has("Biopsy result")
    link = assistant.ask("subject 'Biopsy result'")["sources"][0]["link"]
    page = link.partition(str(sayso.site.port))[2]
    sam, browser = sayso.api("reviewer", "sam"), Browser(sayso, "sam")

    turn = assistant.ask("What is new?", SEARCH, "Done.", by=sam, mailbox="support")

    assert (turn["no_mailbox"], "Biopsy" in str(assistant.llm.requests)) == ("gone", False)
    assert browser.client.get(page).status_code == 403
    assert "support" not in browser.read("/ask") + browser.read("/connections")
    assert sam.propose().status_code == 403
    assert "Biopsy result" in Browser(sayso).read(page)


@pytest.mark.parametrize(
    "config",
    [
        {"mailbox": {"owners": ["sam"]}},
        {"desks": DESK},
        {"agents": {"inbox": {"mailboxes": {"sam": "support"}}}},
    ],
)
def test_the_config_can_let_another_reviewer_read_it(assistant, sayso, config):
    sayso.restart(**config)
    turn = assistant.ask("What is new?", by=sayso.api("reviewer", "sam"), mailbox="support")
    assert (turn["mailbox"], turn["no_mailbox"]) == ("support", None)


def test_an_assistants_draft_is_decided_by_the_person_for_whom_it_was_made(assistant, sayso):
    sayso.restart(desks=DESK, policy={"approvers": None})
    assistant.has("Mugs")
    assistant.ask("Answer it.", SEARCH, ("draft_reply", {"id": "m1", "text": "Yes"}), "Done.")
    card, sam = sayso.card(), sayso.api("reviewer", "sam")

    for action, body in (("approve", None), ("reject", None), ("edit", {"message_text": "No"})):
        assert sam.decide(action, card, body).status_code == 403
    edited = sayso.owner.decide("edit", card, {"message_text": "Gladly"}).json()

    assert sam.decide("approve", edited).status_code == 403
    assert sayso.owner.approve(edited)["status"] == "approved"


def test_a_person_who_may_not_approve_gains_nothing_by_an_agent(sayso):
    sayso.restart(desks=DESK)
    card = sayso.api("agent", "bot:sam").draft()
    assert sayso.api("reviewer", "sam").decide("approve", card).status_code == 403
    assert sayso.owner.approve(card)["status"] == "approved"


@both_databases
@pytest.mark.parametrize(
    ("of_all", "of_agent", "sams"),
    [
        (None, None, {"bot"}),
        (["owner"], None, set()),
        (["owner", "sam"], None, {"bot"}),
        (["sam"], None, {"bot", "bot:owner"}),
        (["owner"], ["sam"], {"bot", "bot:owner"}),
        (["sam"], ["owner"], set()),
    ],
)
def test_of_a_mailbox_that_is_not_theirs_a_reviewer_sees_only_the_drafts_left_to_them(
    sayso, of_all, of_agent, sams
):
    sayso.restart(policy={"approvers": of_all}, agents={"bot": {"approvers": of_agent}})
    cards = {holder: sayso.api("agent", holder).draft() for holder in ("bot", "bot:owner")}
    sam = sayso.api("reviewer", "sam")

    assert {each["id"] for each in sam.cards()} == {cards[holder]["id"] for holder in sams}
    for holder, card in cards.items():
        shown, approved = sam.get(f"/approvals/{card['id']}"), sam.decide("approve", card)
        assert shown.status_code == approved.status_code == (200 if holder in sams else 403)


@both_databases
def test_a_conversation_is_closed_once_its_mailbox_is_taken_away(assistant, sayso):
    sayso.restart(mailbox={"owners": ["owner", "sam"]})
    assistant.has("Salaries")
    sam = sayso.api("reviewer", "sam")
    turn = assistant.ask("Any raise?", SEARCH, "Kim gets 900 [m1].", by=sam, mailbox="support")
    assistant.ask("A question with no mailbox", by=sam)
    same = turn["conversation_id"]
    assert "Kim gets 900" in Browser(sayso, "sam").read(f"/ask/{same}")

    sayso.restart(mailbox={"owners": ["owner"]})
    sam, browser = sayso.api("reviewer", "sam"), Browser(sayso, "sam")
    further = assistant.ask("Say that again.", by=sam, conversation_id=same)

    assert (further["no_mailbox"], "900" in str(assistant.llm.requests)) == ("gone", False)
    assert sam.get(f"/assistant/turns/{turn['id']}").status_code == 403
    assert sam.get(f"/assistant/conversations/{same}").status_code == 403
    assert browser.client.get(f"/ask/{same}").status_code == 403
    listed = browser.read("/ask")
    assert ("Any raise?" in listed, "A question with no mailbox" in listed) == (False, True)


def test_an_agent_loses_its_conversations_and_drafts_with_the_mailbox(assistant, sayso):
    agent = sayso.api("agent", "inbox:owner")
    turn, card = assistant.ask("What is new?", by=agent), agent.draft()

    assistant.grant(mailboxes={"owner": "private"})
    assert sayso.api("agent", "inbox:owner").get(f"/assistant/turns/{turn['id']}").is_error

    sayso.restart(mailbox={"owners": ["sam"]})
    agent = sayso.api("agent", "inbox:owner")
    assert (agent.cards(), agent.get(f"/approvals/{card['id']}").status_code) == ([], 404)


def test_an_agent_that_is_granted_certain_mailboxes_drafts_from_no_other(assistant, sayso):
    for holder, account in product(("inbox:owner", "inbox"), ("support", "private")):
        agent = sayso.api("agent", holder)
        assert agent.propose(account=account).status_code == (201 if account == "support" else 403)
        assert [each["name"] for each in agent.get("/accounts").json()["items"]] == ["support"]

    script = [SEARCH, ("draft_reply", {"id": "m1", "text": "Yes"}), "Done."]
    turn = assistant.ask("Answer it.", *script, mailbox="private")
    assert "You may not draft from 'private'." in turn["answer"]

    assistant.grant(accounts=["support", "private"])
    assert sayso.api("agent", "inbox:owner").propose(account="private").status_code == 201


def test_the_teams_group_gets_nothing_that_was_drafted_for_a_person_from_their_mailbox(site):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso = chat.start(group=True).sayso
        sayso.bot.draft(subject="For the team")
        own = sayso.api("agent", "inbox:owner").draft(recipient_id="doctor@clinic.example")
        chat.settle()
        sayso.owner.approve(own)
        sayso.clock.advance(hours=2)  # It could not leave in time, which raises an alert.
        sayso.run_desk()
        chat.settle()

        assert "doctor@clinic.example" in chat.message("Alert").text
        assert chat.messages("For the team", chat="group")
        assert chat.messages("clinic", chat="group") + chat.messages("clinic", chat="sam") == []


@both_databases
@pytest.mark.parametrize("desks", [DESK, {}])
def test_a_cards_warnings_tell_nothing_of_a_private_mailboxs_contacts(sayso, desks):
    mailboxes = sayso.site.settings["mailboxes"]
    mailboxes["team"] = mailboxes["private"] | {"owners": ["owner", "sam"], "path": "team"}
    sayso.restart(desks=desks, mailbox={"owners": ["owner"] if desks else None})
    sayso.owner.approve(sayso.bot.draft(recipient_id="lee@divorce.example"))
    sayso.mailbox.file_in_sent(mail(sender=sayso.mailbox.address, to="kim@clinic.example"))
    sayso.run_until_idle()
    browser = Browser(sayso)

    def card(account, recipient):
        return browser.read(
            f"/cards/{sayso.bot.draft(account=account, recipient_id=recipient)['id']}"
        )

    assert "looks like" not in card("team", "lee@divorse.example") + card(
        "team", "kim@clinik.example"
    )
    assert "first message to lee@divorce.example" in card("team", "lee@divorce.example")
    for account in ("support", "private"):  # The same person alone reads both.
        assert "looks like divorce.example" in card(account, "lee@divorse.example")
    assert ("looks like clinic.example" in card("support", "kim@clinik.example")) == bool(desks)


def test_a_warning_names_no_contact_to_one_who_only_decides_on_the_draft(sayso):
    sayso.restart(policy={"approvers": None})
    sayso.owner.approve(sayso.api("agent", "inbox:owner").draft(recipient_id="doc@clinic.example"))
    sayso.run_until_idle()
    card = sayso.bot.draft(recipient_id="doc@clinik.example")

    page = Browser(sayso, "sam").read(f"/cards/{card['id']}")

    assert ("clinik.example looks like" in page, "clinic.example" in page) == (True, False)
