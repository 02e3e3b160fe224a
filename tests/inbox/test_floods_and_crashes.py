"""One sender, or one thread, holds up nobody else."""

from contextlib import closing, suppress
from functools import partial

import pytest
from sqlalchemy import event

from sayso.desk.decision import Desk
from sayso.inbox import parse
from sayso.inbox.decide import decide_next
from sayso.inbox.merging import MAX_MERGED
from sayso.inbox.stored import MAX_CRASHES, first_is_suspect
from sayso.inbox.threads import MAX_SENDERS
from tests.support.in_process import InProcess
from tests.support.mails import ADA, SHOP, mail

NEWSLETTER = mail("Our winter sale starts today.", sender="news@shop.example", subject="Sale")
ROBOT = "tickets@helpdesk.example"


@pytest.fixture
def sayso(local_site):
    with closing(InProcess(local_site)) as running:
        yield running


def answer_newsletter(sayso, number, text="Where is order {}?"):
    sender = f"reader{number}@customer.example"
    return sayso.receive(text.format(5000 + number), sender=sender, replying_to=NEWSLETTER)


def add_readers(sayso, count):
    for number in range(count):
        sayso.site.add_record(str(5000 + number), f"reader{number}@customer.example")


def test_a_late_answer_to_a_newsletter_takes_no_more_statements_than_an_early_one(sayso):
    add_readers(sayso, 30)
    statements, counts = [], []
    engine = sayso.services.database.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    for number in range(30):
        statements.clear()
        answer_newsletter(sayso, number)
        counts.append(sum("messages" in each for each in statements))
    assert len(sayso.owner.cards()) == 30
    assert 0 < counts[-1] <= counts[MAX_SENDERS + 1]


def test_a_second_answer_to_a_newsletter_withdraws_only_its_own_senders_card(sayso):
    add_readers(sayso, MAX_SENDERS + 3)
    for number in range(MAX_SENDERS + 3):
        answer_newsletter(sayso, number)
    sayso.classifier.says("cancel")
    for number in (0, MAX_SENDERS + 1):
        answer_newsletter(sayso, number, "Please cancel it after all.")
    withdrawn = [card["recipient_id"] for card in sayso.owner.cards("superseded")]
    assert withdrawn == [f"reader{n}@customer.example" for n in (0, MAX_SENDERS + 1)]
    assert len(sayso.owner.cards()) == MAX_SENDERS + 1


def test_a_colleagues_answer_cancels_a_card_in_a_crowded_thread(sayso):
    add_readers(sayso, MAX_SENDERS + 2)
    last = [answer_newsletter(sayso, number) for number in range(MAX_SENDERS + 2)][-1]
    sayso.mailbox.file_in_sent(mail("Today.", sender=SHOP, to=last["From"], replying_to=last))
    sayso.run_desk()
    assert [card["recipient_id"] for card in sayso.owner.cards("cancelled")] == [last["From"]]


@pytest.mark.parametrize("thread", [NEWSLETTER, None])
def test_a_customer_is_judged_before_the_flood_that_came_first(sayso, thread):
    for number in range(3 * MAX_MERGED):
        sayso.mailbox.deliver(mail(f"Note {number}x on 1043.", sender=ROBOT, replying_to=thread))
    sayso.receive()
    asked = [question.text for question in sayso.classifier.questions]
    assert "request 1042" in asked[1]
    assert max(text.count("Note ") for text in asked) <= MAX_MERGED
    assert sayso.card()["recipient_id"] == ADA
    assert all(each["outcome"] for each in sayso.owner.mails())


def test_no_card_is_made_while_newer_mail_could_not_be_joined(sayso):
    first = mail()
    sayso.mailbox.deliver(first)
    for number in range(MAX_MERGED):
        sayso.mailbox.deliver(mail(f"Any news on 1042, try {number}x?", replying_to=first))
    sayso.run_desk()
    heads = [each for each in sayso.owner.mails() if not each["joined_to"]]
    assert [each["reasons"] for each in heads] == [["rate_limited"], []]


class Died(BaseException):
    """No handler catches it, as none would a segfault."""


@pytest.mark.parametrize(
    ("holder", "name", "reason"),
    [(parse, "screen", "unreadable"), (Desk, "decide", "draft_failed")],
)
def test_it_is_set_aside_after_a_few_restarts_and_blocks_no_other(
    sayso, monkeypatch, holder, name, reason
):
    real, deaths = getattr(holder, name), []

    def deadly(*arguments, **options):
        if "Deadly" in str(arguments):
            deaths.append(1)
            raise Died
        return real(*arguments, **options)

    monkeypatch.setattr(holder, name, deadly)
    for subject in ("Before", "Deadly", "After"):
        sayso.mailbox.deliver(mail(subject=subject))
    sayso.watch.read()

    for _ in range(MAX_CRASHES + 2):
        steps = (parse.parse_next, decide_next)
        sort, settle = (
            first_is_suspect(partial(step, sayso.services, "support")) for step in steps
        )
        with suppress(Died):
            while any([sort(), settle(), sayso.classify_next()]):
                pass

    assert [each["reasons"] for each in sayso.owner.mails()] == [[], [reason], []]
    assert len(deaths) <= MAX_CRASHES + 1
