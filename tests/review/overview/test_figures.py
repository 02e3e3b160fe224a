"""The overview's figures, against histories whose figures are known."""

from datetime import date, datetime

import pytest

from sayso.config.reviewers import WorkingHours
from sayso.desk.reasons import Reason
from sayso.processes.server.jobs.retention import erase_old_text
from sayso.processes.server.web.charts import stacked
from sayso.review.figures import period_until
from sayso.store.tables import to_milliseconds
from tests.review.overview.reading import Overview, receive_at_payroll, set_clock
from tests.support import mails
from tests.support.browser import Browser
from tests.support.databases import both_databases

BEN = {"sender": "ben@customer.example", "text": "What is the status of request 1043?"}
WAITS = "Drafts by their time to approval"


def edit(sayso, card, text="It is on its way."):
    return sayso.owner.decide("edit", card, {"message_text": text}).json()


@both_databases
def test_a_mail_counts_by_the_desks_first_verdict_whatever_people_do_next(sayso):
    owner = sayso.owner
    sayso.receive()
    owner.decide("reject", sayso.card(), {})  # It is back with a person, and was still drafted.
    sayso.receive("Where is my parcel?", sender="cara@customer.example")
    owner.post(f"/inbound/{sayso.last_mail()['id']}/reply", {"message_text": "Which one?"})
    owner.approve(sayso.card())
    sayso.receive("I am away.", sender="dan@customer.example", Auto_Submitted="auto-replied")
    sayso.classifier.says("status", "complaint")
    sayso.receive("Status of 1042? And a refund.", sender="eve@customer.example")
    sayso.receive(**BEN)
    owner.post(f"/inbound/{sayso.last_mail()['id']}/status-only")
    sayso.classifier.says("other")
    sayso.receive("Do you want to buy pens?", sender="pens@seller.example")
    owner.post(f"/inbound/{sayso.last_mail()['id']}/ignore-sender")
    sayso.receive("And pencils?", sender="pens@seller.example")
    outcomes = ["manual_review", "draft", "ignored", "manual_review", "draft", "ignored", "ignored"]
    assert [each["outcome"] for each in owner.mails()] == outcomes

    page = Overview(Browser(sayso))
    assert page.tiles["Mails"] == ["7", "2 of them ignored"]
    assert page.tiles["Drafted"] == ["20%", "1 of 5 from people"]
    assert page.bars("Stops by reason") == {
        Reason.SECOND_ISSUE.words: 2,
        Reason.MISSING_REQUEST_ID.words: 1,  # The seller names no number either.
        Reason.OUT_OF_SCOPE.words: 1,
        Reason.SENDER_NOT_AUTHORIZED.words: 1,
    }
    (stops,) = page.tree.xpath("//p[starts-with(., 'Stopped for a person')]/a/@href")
    assert "eve@customer.example" in Browser(sayso).read(stops)
    # The reply that the owner wrote is nobody's proposal.
    assert page.tiles["Rejected"] == ["100%", "1 of 1 decided"]
    assert page.tiles["Time to approval"] == ["–", "none approved"]


@both_databases
def test_joined_mails_count_each_and_their_reply_once_also_after_erasure(sayso):
    sayso.restart(retention={"erase_after_days": 1})
    first = mails.mail()
    for each in (first, mails.mail("Any news on 1042?", replying_to=first)):
        sayso.mailbox.deliver(each)
    sayso.run_desk()
    sayso.receive("Still waiting for 1042.", replying_to=first)
    sayso.site.change_record("1042", status="shipped")
    sayso.pass_time(minutes=10)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert len(sayso.owner.cards("superseded")) == 2

    before = Overview(Browser(sayso)).tiles
    assert before["Drafted"] == ["100%", "3 of 3 from people"]
    assert before["Edited"] == ["0%", "0 of 1 decided"]
    assert before["Time to approval"] == ["10 minutes", "median of 1 draft"]
    sayso.clock.advance(days=2)
    assert erase_old_text(sayso.services) >= 6
    assert Overview(Browser(sayso)).tiles == before


@both_databases
def test_a_draft_counts_once_by_its_end_and_waits_from_its_first_card(sayso):
    rule = {"agent": "bot", "channel": "email", "recipient": "boss@shop.example", "max_per_hour": 9}
    sayso.restart(policy={"auto_send": {"enabled": True, "rules": [rule]}})
    owner, bot = sayso.owner, sayso.bot
    bot.draft(recipient_id="boss@shop.example")
    quick, twice, doubted, dropped, withdrawn, _ = (bot.draft(subject=f"No {n}") for n in range(6))
    sayso.receive()
    owner.approve(quick)
    bot.post(f"/approvals/{withdrawn['id']}/cancel")
    sayso.clock.advance(minutes=10)
    owner.approve(edit(sayso, edit(sayso, twice), "Second thoughts."))
    owner.decide("reject", edit(sayso, dropped), {})
    owner.approve(doubted)
    sayso.clock.advance(minutes=2)
    owner.approve(edit(sayso, doubted))  # Before it left.
    sayso.run_until_idle()
    sayso.pass_time(hours=3)  # Ada's card and the last draft expire.
    owner.post("/inbound/draft-again")
    sayso.run_desk()
    owner.approve(sayso.card())

    browser = Browser(sayso)
    page = Overview(browser)
    assert page.tiles["Edited"] == ["40%", "2 of 5 decided"]
    assert page.tiles["Rejected"] == ["20%", "1 of 5 decided"]
    assert page.tiles["Time to approval"] == ["10 minutes", "median of 4 drafts"]
    assert page.bars(WAITS) == {"Under 1 minute": 1, "5 to 15 minutes": 2, "1 to 4 hours": 1}
    assert "nine in ten within 3 hours" in page.words
    assert "2 cards that expired undecided, and 1 draft that a standing rule" in page.words
    of_desk, of_agents = (Overview(browser, f"desk={name}") for name in ("main", ":agents"))
    assert (of_desk.bars(WAITS), of_desk.tiles["Mails"][0]) == ({"1 to 4 hours": 1}, "1")
    assert (of_agents.tiles["Edited"][0], "Mails" in of_agents.tiles) == ("50%", False)


@both_databases
def test_days_are_the_businesss_also_when_its_clocks_change(sayso):
    sayso.restart(working_hours={"time_zone": "America/New_York"})
    # The period begins on 2 March. On 8 March the clocks go forward.
    arrivals = ["03-02T04:59", "03-02T05:00", "03-08T04:59", "03-08T05:00", "03-09T03:59"]
    for arrival in arrivals:
        sayso.receive(sender=f"{arrival[-8:-3]}.{arrival[-2:]}@customer.example")
        at = to_milliseconds(datetime.fromisoformat(f"2026-{arrival}Z"))
        newest = "(SELECT max(seq) FROM inbound)"
        sayso.site.tamper(f"UPDATE inbound SET received_at = :at WHERE seq = {newest}", at=at)

    def stopped_by_day(now):
        set_clock(sayso, datetime.fromisoformat(now))
        table = Overview(Browser(sayso), "period=7d").table("Volume")
        return {day: int(row[1]) for day, row in table.items() if row[1] != "0"}, next(iter(table))

    expected = {"Mon 2 Mar": 1, "Sat 7 Mar": 1, "Sun 8 Mar": 2}
    assert stopped_by_day("2026-03-09T03:59Z") == (expected, "Sun 8 Mar")
    assert stopped_by_day("2026-03-09T04:00Z") == ({"Sat 7 Mar": 1, "Sun 8 Mar": 2}, "Mon 9 Mar")


def test_a_decision_counts_on_its_own_day(sayso):
    set_clock(sayso, datetime.fromisoformat("2030-01-07T23:50Z"))
    early, late = (sayso.bot.draft(subject=each) for each in ("Early", "Late"))
    sayso.owner.approve(early)
    sayso.owner.approve(late)
    sayso.clock.advance(minutes=11)
    sayso.owner.decide("reject", late, {})
    table = Overview(Browser(sayso), "period=7d").table("Edit and reject rates")
    assert (table["Mon 7 Jan"], table["Tue 8 Jan"]) == (["1", "0%", "0%"], ["1", "0%", "100%"])
    assert table["Sun 6 Jan"] == ["0", "–", "–"]


def test_nobody_counts_anothers_mailbox_or_learns_of_its_desk(sayso, private):
    receive_at_payroll(sayso, private)
    sam = sayso.api("reviewer", "sam")
    sayso.bot.draft(account="payroll")
    for card in sam.cards():
        sam.approve(card)

    owners, sams = Browser(sayso), Browser(sayso, "sam")
    words = Overview(owners).words
    assert "Nothing to count in these 30 days" in words
    assert "wages" not in words and "Agents" not in words
    refused = [owners.client.get(f"/overview?desk={name}") for name in ("wages", "nonsense")]
    assert [each.status_code for each in refused] == [404, 404]
    assert Overview(sams).tiles["Edited"] == ["0%", "0 of 2 decided"]
    assert Overview(sams, "desk=wages").tiles["Mails"][0] == "1"
    assert Overview(sams, "desk=main").tiles == {}


def test_mail_that_waits_for_the_classifier_is_in_the_volume_and_not_in_the_share(sayso):
    sayso.receive()
    sayso.mailbox.deliver(mails.mail(**BEN))
    sayso.classify_next = lambda: None
    sayso.run_desk()
    page = Overview(Browser(sayso), "period=12m")
    assert (page.tiles["Mails"][0], page.tiles["Drafted"][1]) == ("2", "1 of 1 from people")
    assert "1 not judged" in page.words


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("30d", date(2028, 2, 1), date(2028, 3, 1)),
        ("13w", date(2027, 12, 6), date(2028, 2, 28)),
        ("12m", date(2027, 4, 1), date(2028, 3, 1)),
    ],
)
def test_a_period_ends_with_the_running_day_week_or_month(name, first, last):
    now = datetime.fromisoformat("2028-02-29T20:00Z")
    steps = period_until(now, name, WorkingHours(time_zone="Asia/Tokyo")).steps
    assert (steps[0], steps[-1], len(steps)) == (first, last, int(name[:-1]))


def test_columns_are_stacked_to_scale_from_zero():
    plot = stacked([{"a": 10, "b": 20}, {}, {"a": 0, "b": 5}, {"a": 35}])
    assert [value for _, value in plot.grid] == [40, 20, 0]
    assert [(mark.x, mark.y, mark.height) for mark in plot.marks if mark.height] == [
        (12.5, 75, 25),
        (12.5, 25, 50),
        (62.5, 87.5, 12.5),
        (87.5, 12.5, 87.5),
    ]
