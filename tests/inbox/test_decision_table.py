import pytest

from sayso.desk.classification import JobResult
from sayso.inbox import classify
from tests.support.mails import ADA, QUESTION, SHOP, mail, text_of
from tests.support.site import SIGNATURE, WAITING

EVE = "eve@elsewhere.example"


@pytest.fixture
def database_url(sqlite_url):
    """The table is pure; what it stores is tested on both databases elsewhere."""


def assert_stopped(sayso, *reasons):
    conversation = sayso.last_mail()
    assert (conversation["outcome"], conversation["reasons"]) == ("manual_review", list(reasons))
    assert (conversation["approval_id"], sayso.owner.cards("")) == (None, [])


def asks(request, words=QUESTION):
    return {"type": request, "words": words}


def test_a_contacts_status_question_gets_a_card_in_the_records_own_words(sayso):
    question = sayso.receive()
    card, conversation = sayso.card(), sayso.last_mail()

    assert card["message_text"].startswith("Hello Ada,")
    assert f"“{WAITING}”" in card["message_text"]
    assert card["message_text"].endswith(SIGNATURE)
    assert (card["recipient_id"], card["subject"]) == (ADA, "Re: My request")
    assert card["details"]["in_reply_to"] == question["Message-ID"]
    assert (conversation["outcome"], conversation["request_id"], conversation["approval_id"]) == (
        "draft",
        "1042",
        card["id"],
    )


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"found": [asks("refund_status")]}, "out_of_scope"),
        ({"found": [asks("status"), asks("complaint")]}, "second_issue"),
        ({"found": [asks("status"), asks("return")], "is_sure": False}, "second_issue"),
        ({"is_sure": False}, "unclear"),
        ({"found": []}, "unclear"),
        ({"language": "pl"}, "unclear"),
        ({"found": [asks("approve")]}, "classifier_failed"),
        ({"confidence": 1}, "classifier_failed"),
        ({"words": "Words that are not in the mail."}, "classifier_failed"),
        ({"address": "1 Invented Road"}, "classifier_failed"),
        ({"item": "a kettle"}, "classifier_failed"),
        ({"found": [asks("status", words="")]}, "classifier_failed"),
        ({"request_id": "1043"}, "classifier_failed"),
        ({"request_id": "104"}, "classifier_failed"),
    ],
)
def test_the_classifier_can_stop_a_mail(sayso, answer, reason):
    sayso.classifier.says(**answer)
    sayso.receive()
    assert_stopped(sayso, reason)


@pytest.mark.parametrize("output", [None, "status", [], {"found": None}])
def test_malformed_output_is_classifier_failed(sayso, output):
    sayso.classifier.answer = lambda _: {"classification": output}
    sayso.receive()
    assert_stopped(sayso, "classifier_failed")


@pytest.mark.parametrize(
    ("fields", "reasons"),
    [
        ({"text": "Where is my order?"}, ["missing_request_id"]),
        ({"text": "Where are orders 1042 and 1043?"}, ["multiple_request_ids"]),
        ({"text": "Where is order 7777?"}, ["no_matching_record"]),
        ({"text": "Where is order 1043?"}, ["sender_not_authorized"]),
        ({"sender": EVE}, ["sender_not_authorized"]),
        ({"sender": f'"{ADA}" <{EVE}>'}, ["sender_not_authorized"]),
        ({"sender": f"x{ADA}"}, ["sender_not_authorized"]),
        ({"sender": None}, ["sender_not_authorized"]),
        ({"sender": EVE, "Reply_To": ADA}, ["sender_not_authorized"]),
        ({"Reply_To": EVE}, ["reply_to_mismatch"]),
        ({"Reply_To": f"{ADA}, {EVE}"}, ["reply_to_mismatch"]),
        (
            {"Authentication_Results": "mx; dmarc=fail header.from=customer.example"},
            ["sender_unverified"],
        ),
        ({"subject": "Fwd: My request"}, ["forwarded"]),
        ({"subject": "word " * 400}, ["draft_failed"]),
    ],
)
def test_the_mail_itself_can_stop_it(sayso, fields, reasons):
    sayso.receive(**fields)
    assert_stopped(sayso, *reasons)


def test_two_records_with_one_id_stop_it(sayso):
    sayso.site.add_record("1042", ADA, "shipped")
    sayso.receive()
    assert_stopped(sayso, "multiple_matching_records")


def test_an_empty_status_stops_it(sayso):
    sayso.site.change_record("1042", status=" ")
    sayso.receive()
    assert_stopped(sayso, "missing_status")


def test_every_reason_that_applies_is_reported(sayso):
    sayso.classifier.says("status", "complaint")
    message = mail(sender=EVE, Reply_To="other@elsewhere.example")
    message.add_attachment(b"%PDF-", "application", "pdf", filename="invoice.pdf")
    sayso.mailbox.deliver(message)
    sayso.run_desk()
    assert_stopped(
        sayso, "second_issue", "sender_not_authorized", "reply_to_mismatch", "has_attachment"
    )


def test_with_require_dmarc_only_a_pass_from_our_own_server_counts(sayso):
    sayso.restart(desk={"require_dmarc": True}, mailbox={"authserv_id": "mx.shop.example"})
    verdict = "; dmarc=pass header.from=customer.example"
    for header in (None, f"forged.example{verdict}"):
        sayso.receive(Authentication_Results=header)
        assert_stopped(sayso, "sender_unverified")
    sayso.receive(Authentication_Results=f"mx.shop.example{verdict}")
    assert sayso.card()["recipient_id"] == ADA


def test_a_mail_over_the_size_limit_stops_unclassified(sayso):
    sayso.restart(limits={"mail_megabytes": 0.01})
    sayso.receive(QUESTION + "\nMore words." * 2000)
    assert_stopped(sayso, "too_large")
    assert (sayso.last_mail()["sender"], sayso.classifier.questions) == (ADA, [])


@pytest.mark.parametrize("raw", [b"", bytes(range(256)) * 8])
def test_what_is_no_mail_stops_as_unreadable(sayso, raw):
    sayso.mailbox.deliver(raw)
    sayso.run_desk()
    assert_stopped(sayso, "unreadable")


@pytest.mark.parametrize("step", ["desk.case.parse_mail", "inbox.parse.fingerprint"])
def test_a_fault_in_reading_stops_only_that_mail(sayso, monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(f"sayso.{step}", lambda *_: 1 / 0)
        sayso.receive()
    assert_stopped(sayso, "unreadable")
    sayso.receive()
    assert sayso.card()


def test_records_that_stay_out_of_reach_are_lookup_failed_and_never_no_match(sayso):
    sayso.site.records_file.unlink()
    sayso.receive()
    assert sayso.last_mail()["outcome"] is None
    for _ in range(3):
        sayso.pass_time(seconds=1)
    assert_stopped(sayso, "lookup_failed")


def test_records_that_are_back_in_a_moment_cause_no_stop(sayso):
    sayso.site.records_file.write_text("")
    sayso.receive()
    sayso.site.save_records()
    sayso.pass_time(seconds=1)
    assert sayso.card()


def test_a_robot_without_robot_headers_runs_into_the_senders_cap(sayso):
    sayso.restart(desk={"mails_per_sender_per_hour": 2})
    for _ in range(2):
        sayso.sent_reply()
    sayso.receive()
    assert [conversation["reasons"] for conversation in sayso.owner.mails()] == [
        [],
        [],
        ["rate_limited"],
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (
            {"text": "I am away. About order 1042, ask Ben.", "Auto_Submitted": "auto-replied"},
            "automated",
        ),
        ({"sender": "no-reply@parcels.example"}, "automated"),
        ({"List_Id": "<news.elsewhere.example>", "Precedence": "list"}, "automated"),
        ({"sender": SHOP, "to": ADA}, "own_message"),
    ],
)
def test_robots_and_our_own_mail_are_ignored_unclassified_and_stay_visible(sayso, fields, reason):
    sayso.receive(**fields)
    conversation = sayso.last_mail()
    assert (conversation["outcome"], conversation["reasons"], sayso.classifier.questions) == (
        "ignored",
        [reason],
        [],
    )


def test_mail_through_the_shops_own_group_is_not_list_mail(sayso):
    sayso.receive(List_Id="<help.shop.example>", Precedence="list", Reply_To=SHOP)
    assert sayso.card()["recipient_id"] == ADA


def test_a_web_form_is_not_our_own_mail_and_is_trusted_only_when_named(sayso):
    sayso.receive(sender=SHOP, Reply_To=ADA)
    assert_stopped(sayso, "sender_not_authorized")

    sayso.restart(mailbox={"form_senders": [SHOP], "bcc_self": True})
    sayso.receive(sender=SHOP, Reply_To=EVE)
    assert_stopped(sayso, "sender_not_authorized", "reply_to_mismatch")
    reply = sayso.sent_reply(sender=SHOP, Reply_To=ADA)
    assert reply["To"] == ADA

    sayso.mailbox.deliver(reply)
    sayso.run_desk()
    assert sayso.last_mail()["reasons"] == ["own_message"]


def test_a_reply_goes_to_the_contact_that_reply_to_names(sayso):
    sayso.site.change_record("1042", email=f"{ADA}; office@customer.example")
    sayso.receive(Reply_To="Office@Customer.Example")
    assert sayso.card()["recipient_id"] == "office@customer.example"


def test_a_reply_leaves_from_the_permitted_alias_that_was_written_to(sayso):
    sayso.restart(mailbox={"aliases": ["orders@shop.example"], "groups": ["team@shop.example"]})
    assert sayso.sent_reply(to="orders@shop.example")["From"] == "The Shop <orders@shop.example>"
    assert sayso.sent_reply(to="team@shop.example")["From"] == f"The Shop <{SHOP}>"


def test_the_reply_is_in_the_customers_language_with_the_shops_own_wording(sayso):
    sayso.restart(desk={"status_wording": {WAITING.upper(): {"de": "Uns fehlen Unterlagen."}}})
    for language, greeting, status in (
        ("de", "Guten Tag", "Uns fehlen Unterlagen."),
        ("fr", "Bonjour", WAITING),
    ):
        sayso.classifier.says(language=language)
        text = text_of(sayso.sent_reply())
        assert text.startswith(greeting)
        assert status in text


def test_a_job_whose_worker_died_goes_to_another_and_a_late_answer_is_refused(sayso):
    sayso.mailbox.deliver(mail())
    sayso.watch.read()
    sayso.parse_all()
    abandoned = sayso.services.dealer.lease(patience=None)
    sayso.run_desk()
    assert sayso.last_mail()["outcome"] is None

    sayso.pass_time(seconds=11)

    late = JobResult(lease_id=abandoned.lease_id).model_dump()
    assert (
        sayso.api("worker", "agent").post(f"/jobs/{abandoned.id}/result", late).status_code == 409
    )
    assert sayso.card()


def test_an_outage_of_the_model_makes_mail_wait_and_then_stop(sayso):
    sayso.classifier.answer = lambda _: {"try_later": True}
    sayso.receive()
    sayso.pass_time(minutes=1)
    assert sayso.last_mail()["outcome"] is None
    for _ in range(classify.MAX_TRIES):
        sayso.pass_time(minutes=5)
    assert_stopped(sayso, "classifier_failed")
