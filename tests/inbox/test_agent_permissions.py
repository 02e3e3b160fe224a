import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.gate import audit
from sayso.roles import Role
from tests.support.mails import ADA

EVE = "eve@elsewhere.example"
SALES = {"kind": "maildir", "address": "sales@shop.example", "path": "in2", "outbox": "out2"}
RULE = {"agent": "bot", "channel": "email", "recipient": ADA, "max_per_hour": 2}


def grant(sayso, **grants):
    sayso.restart(agents={"bot": grants})


def with_rule(sayso, enabled=True, **changes):
    sayso.restart(policy={"auto_send": {"enabled": enabled, "rules": [RULE | changes]}})


def test_the_account_can_be_left_out_only_where_one_fits(sayso):
    bare = {"recipient_id": ADA, "message_text": "Hi"}
    assert sayso.bot.post("/approvals", bare).json()["account"] == "support"

    sayso.restart(mailboxes=sayso.site.settings["mailboxes"] | {"sales": SALES})
    assert "support, sales" in sayso.bot.post("/approvals", bare).json()["required_action"]

    grant(sayso, accounts=["sales"])
    assert sayso.bot.post("/approvals", bare).json()["account"] == "sales"
    assert [each["name"] for each in sayso.bot.get("/accounts").json()["items"]] == ["sales"]
    assert sayso.bot.propose(account="support").status_code == 403


def test_an_empty_grant_allows_nothing(sayso):
    for empty in ("channels", "accounts", "recipients"):
        grant(sayso, **{empty: []})
        assert sayso.bot.propose().status_code == 403


def test_every_recipient_must_fit_a_pattern(sayso):
    sayso.site.configure(mailbox={"bcc_self": True})
    grant(sayso, recipients=["*@customer.example"])
    outside = [
        {"recipient_id": "ada@customer.example.elsewhere.example"},
        {"recipient_id": "ada@customer-example"},
        {"details": {"cc": [EVE]}},
        {"details": {"bcc": [ADA, EVE]}},
    ]
    assert [sayso.bot.propose(**fields).status_code for fields in outside] == [403] * 4
    assert sayso.bot.propose(recipient_id="Ben@Customer.Example").status_code == 201


def test_an_agents_drafts_and_their_edits_go_to_its_own_approvers(sayso):
    grant(sayso, approvers=["sam"])
    card, sam = sayso.bot.draft(), sayso.api("reviewer", "sam")
    edited = sam.decide("edit", card, {"message_text": "Better"}).json()
    assert sayso.owner.decide("approve", edited).status_code == 403
    assert sam.approve(edited)["approved_by"] == "sam"


def test_a_cap_on_sending_delays_and_never_drops(sayso):
    grant(sayso, sends_per_hour=2)
    cards = [sayso.owner.approve(sayso.bot.draft(subject=str(n))) for n in range(5)]
    assert [card["reason"] for card in cards] == [None, None, "capped", "capped", "capped"]

    counts = []
    for minutes in (0, 59, 2, 58, 2):
        sayso.pass_time(minutes=minutes)
        counts.append(len(sayso.sent()))
    assert counts == [2, 2, 4, 4, 5]


def test_an_identical_pending_draft_makes_no_second_card_and_its_key_counts(sayso):
    first, again = sayso.bot.draft(), sayso.bot.draft(key="later")
    sayso.owner.approve(first)
    sayso.run_until_idle()

    assert first["id"] == again["id"] == sayso.bot.draft(key="later")["id"]
    assert sayso.bot.draft()["id"] != first["id"]


def test_a_standing_rule_sends_up_to_its_cap_and_is_audited_as_the_approver(sayso):
    with_rule(sayso)
    cards = [sayso.bot.draft(subject=str(n)) for n in range(3)]
    sayso.run_until_idle()

    assert [sayso.bot.status(card) for card in cards] == ["sent", "sent", "pending"]
    with sayso.services.database.read() as connection:
        approver = audit.history(connection, [cards[0]["id"]])[1].actor
    assert (approver, approver[:9]) == (cards[0]["approved_by"], "rule:bot/")
    sayso.clock.advance(hours=1)
    assert sayso.bot.draft()["status"] == "approved"


def test_a_standing_rule_covers_nothing_but_what_it_names(sayso):
    with_rule(sayso)
    sayso.receive()
    sayso.bot.draft(recipient_id=EVE)
    sayso.bot.draft(details={"bcc": [EVE]})
    sayso.api("agent", "other").draft()
    sayso.owner.decide("edit", sayso.bot.draft(), {"message_text": "Edited"})
    with_rule(sayso, enabled=False)
    sayso.bot.draft(subject="Switched off")
    sayso.site.configure(mailbox={"owners": ["owner"]})
    with_rule(sayso)
    sayso.bot.draft(subject="Owned")
    sayso.run_until_idle()

    assert (len(sayso.owner.cards()), sayso.mailbox.sent_folder()) == (7, [])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"recipient": "*@customer.example"}, "one exact recipient"),
        ({"max_per_hour": None}, "max_per_hour: this key is missing"),
        ({"confidence": 0.9}, "unknown key"),
        ({"channel": "mail"}, "Did you mean 'email'"),
    ],
)
def test_a_rule_is_exact_and_capped(local_site, change, complaint):
    local_site.configure(policy={"auto_send": {"enabled": True, "rules": [RULE | change]}})
    with pytest.raises(ConfigError, match=complaint):
        load_config(local_site.config_file, Role.SERVER)
