"""Each mail is judged with what was known at its time, and set beside its real reply."""

import pytest

from sayso.cli.backtest.report import ADVICE
from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.sources import Sources
from tests.cli.backtest.steps import (
    BEN,
    BENS_QUESTION,
    FOLLOW_UP,
    REFUND,
    answered,
    asked,
    backtest,
    judged,
    on,
    save_mbox,
)
from tests.support.mails import ADA, QUESTION, SHOP
from tests.support.site import WAITING


def test_a_mail_that_was_really_answered_still_gets_its_draft(local_site):
    question = asked()

    (mail,) = judged(local_site, answered(question), question)

    assert (mail["outcome"], mail["reasons"], mail["request_id"]) == ("draft", [], "1042")
    assert WAITING in mail["draft"]
    assert (mail["reply"]["text"], mail["reply"]["matched_by"]) == ("It ships on Monday.", "header")


def test_the_share_is_of_the_mails_from_people(local_site):
    question = asked()
    robot = asked(Auto_Submitted="auto-replied")
    stops = [asked(REFUND, sender=f"{name}@elsewhere.example") for name in ("cy", "di")]
    stranger = asked(sender="eve@elsewhere.example")
    mails = (question, question, answered(question), robot, stranger, *stops)

    found = backtest(local_site, save_mbox(local_site.folder / "export.mbox", *mails))

    assert (found["drafted"], found["from_people"], found["share_drafted"]) == (1, 4, 0.25)
    assert (found["status_questions"], found["ignored"], found["outgoing"]) == (2, 1, 1)
    assert found["stops_by_reason"] == {"out_of_scope": 2, "sender_not_authorized": 1}
    assert found["left_out"]["duplicate"] == 1


@pytest.mark.parametrize("days_between", [1, 33])
def test_a_follow_up_keeps_the_id_of_its_thread_also_from_before_the_period(
    local_site, days_between
):
    question = asked()
    reply = answered(question)
    follow_up = asked(FOLLOW_UP, replying_to=reply, Date=on(days_between))

    *before, last = judged(local_site, follow_up, reply, question)

    assert (last["outcome"], last["request_id"], last["reply"]) == ("draft", "1042", None)
    assert len(before) == (days_between < 30)


def test_an_id_that_came_only_later_in_the_thread_is_not_known_yet(local_site):
    vague = asked(FOLLOW_UP)

    first, second = judged(local_site, vague, asked(replying_to=vague, Date=on(hours=1)))

    assert (first["reasons"], second["outcome"]) == (["missing_request_id"], "draft")


@pytest.mark.parametrize(
    ("replied_at", "asked_again_at", "outcome"),
    [
        (on(hours=5), on(hours=4), "manual_review"),
        (on(hours=3), on(hours=4), "draft"),
        (on(days=9), on(days=3), "draft"),
    ],
)
def test_a_follow_up_is_judged_with_its_stop_while_that_is_open(
    local_site, replied_at, asked_again_at, outcome
):
    stop = asked(REFUND)
    again = asked(replying_to=stop, Date=asked_again_at)

    assert judged(local_site, stop, again, answered(stop, Date=replied_at))[1]["outcome"] == outcome


def test_words_typed_into_a_quoted_real_reply_are_seen(local_site):
    question = asked()
    words = "Your request is with our workshop and should be ready to leave on Monday."
    reply = answered(question, words)
    quoting = f"{QUESTION}\n\nOn 20/03/2024 15:00, Shop <{SHOP}> wrote:\n> {words}"
    plain, typed_into = (
        asked(text, replying_to=reply, Date=on(1)) for text in (quoting, f"{quoting} {REFUND}")
    )

    assert judged(local_site, question, reply, plain)[1]["outcome"] == "draft"
    assert judged(local_site, question, reply, typed_into)[1]["outcome"] == "manual_review"


def test_the_rate_cap_counts_by_the_hour_of_arrival(local_site):
    local_site.configure(desk={"mails_per_sender_per_hour": 1})

    mails = judged(local_site, *(asked(Date=on(minutes=each)) for each in (0, 30, 30 * 24 * 7)))

    assert [each["reasons"] for each in mails] == [[], ["rate_limited"], []]


LOOSE = {"replying_to": None, "subject": "AW: Re: my request"}


@pytest.mark.parametrize(
    ("reply", "matched_by"),
    [
        ({"In_Reply_To": None}, "header"),
        ({"Date": on(hours=-1)}, "header"),
        ({"sender": "sam@shop.example", "Cc": SHOP}, "header"),
        (LOOSE, "subject"),
        ({"to": "sam@shop.example"}, None),
        ({"Auto_Submitted": "auto-replied"}, None),
        (LOOSE | {"to": BEN}, None),
        (LOOSE | {"subject": "Spring sale"}, None),
        (LOOSE | {"Date": on(hours=-1)}, None),
        (LOOSE | {"Date": on(days=8)}, None),
    ],
)
def test_only_a_persons_answer_to_that_customer_is_a_real_reply(local_site, reply, matched_by):
    question = asked()

    mails = judged(local_site, question, answered(question, **reply))

    (mail,) = (each for each in mails if each["outcome"] != "ignored")
    assert (mail["reply"] and mail["reply"]["matched_by"]) == matched_by


def test_a_reply_to_one_mail_is_not_lent_to_another_with_its_subject(local_site):
    first, second = asked(), asked(Date=on(hours=1))

    by_header = judged(local_site, first, second, answered(first))
    by_subject = judged(local_site, first, second, answered(first, **LOOSE))

    assert [bool(each["reply"]) for each in by_header] == [True, False]
    assert [bool(each["reply"]) for each in by_subject] == [False, True]


def test_a_reply_to_the_follow_up_is_shown_as_such_for_the_first_mail(local_site):
    first = asked()
    second = asked(replying_to=first, Date=on(hours=1))

    mails = judged(local_site, first, second, answered(second))

    assert [each["reply"]["matched_by"] for each in mails] == ["thread", "header"]


def test_a_web_forms_mail_is_a_question_even_in_sent(local_site):
    local_site.configure(mailbox={"form_senders": [SHOP]})
    form = asked(sender=SHOP, Reply_To=ADA, X_Gmail_Labels="Archived,Sent")

    (mail,) = judged(local_site, form, answered(form))

    assert (mail["outcome"], mail["reply"]["matched_by"]) == ("draft", "header")


def test_a_fault_on_one_mail_stops_that_mail_alone(local_site, monkeypatch):
    decide = Desk.decide
    monkeypatch.setattr(
        Desk, "decide", lambda *given: 1 / 0 if given[1].newest.customer == BEN else decide(*given)
    )

    mails = judged(local_site, asked(BENS_QUESTION, sender=BEN), b"\0\1\2", asked(Date=on(1)))

    assert sorted(each["reasons"] for each in mails) == [[], ["draft_failed"], ["unreadable"]]


@pytest.mark.parametrize(("failures", "drafted", "partial"), [(2, 12, False), (999, 0, True)])
def test_records_that_fail_are_asked_again_and_in_the_end_cut_the_run_short(
    local_site, monkeypatch, pauses, failures, drafted, partial
):
    lookup, left = Sources.lookup, iter(range(failures))

    def failing(*given):
        if next(left, None) is not None:
            raise SourceUnavailable("The shop is down.")
        return lookup(*given)

    monkeypatch.setattr(Sources, "lookup", failing)
    export = save_mbox(local_site.folder / "export", *(asked(Date=on(day)) for day in range(12)))

    found = backtest(local_site, export, status=int(partial))

    assert (found["drafted"], found["cut_short_by"]) == (drafted, ["The shop is down."] * partial)


def test_each_reason_that_a_backtest_can_give_has_advice():
    codes = list(Reason)
    of_the_table = set(codes[codes.index(Reason.NEEDS_ACTION) : codes.index(Reason.DRAFT_EXPIRED)])
    needs_the_database = {Reason.ALREADY_ANSWERED, Reason.DUPLICATE_REQUEST, Reason.TOO_LATE}
    needs_the_database |= {Reason.NOT_CONFIRMED, Reason.CODE_NOT_ACCEPTED}
    needs_the_database |= {Reason.ACTION_REJECTED, Reason.ACTION_FAILED}
    assert set(ADVICE) == of_the_table - needs_the_database - {Reason.IN_SPAM}
