from datetime import UTC, datetime

import pytest

from sayso.mail.addresses import deliverable_address
from sayso.mail.headers import MAX_SUBJECT_CHARS, fingerprint, read_headers
from sayso.mail.message import Address, Authentication
from tests.mail.samples import SHOP, mail, read


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("ADA@Home.example", ""),
        ('"Lind, Ada" <ada@home.example>', "Lind, Ada"),
        ("Lind, Ada <ada@home.example>", "Lind, Ada"),
        ("ada@home.example (Ada Lind)", ""),
        ("ada@home.example <ada@home.example>", "ada@home.example"),
        ('"=?utf-8?Q?=C3=85da?=" <ada@home.example>', "Åda"),
        ("A. Lind (Sales), PhD <ada@home.example>", "A. Lind (Sales), PhD"),
        ("=?iso-8859-1?Q?Lind=2C_=C5da?= <ada@home.example>", "Lind, Åda"),
        ("Åda\r\n <ada@home.example>", "Åda"),
        ("Ada@Home <ada(me)@home.example>", "Ada@Home"),
        ("ada(at home)@home.example", ""),
        ('"bo@work.example" <ada@home.example>', "bo@work.example"),
        ("=?utf-8?Q?<bo@work.example>?= <ada@home.example>", "<bo@work.example>"),
        ("ada@home.example (<bo@work.example>)", ""),
    ],
)
def test_the_sender_is_the_address_and_never_the_name(header, name):
    assert read_headers(mail(From=header)).sender == Address("ada@home.example", name)


@pytest.mark.parametrize(
    "header",
    [
        None,
        "Ada",
        "<>",
        "ada@home.example, bo@work.example",
        "ada@home.example <bo@work.example>",
        "<ada@home.example> <bo@work.example>",
        "ada@home.example\r\nFrom: bo@work.example",
        "=?utf-8?Q?ada?=@home.example",
        "bo@work.example, Ada <ada@home.example>",
        "ada@home.example@work.example",
        "ada\0@home.example",
        "\u212aim@home.example",
        "=?utf-8?Q?ada=40home.example?=",
    ],
)
def test_a_missing_or_ambiguous_sender_is_no_sender(header):
    assert read_headers(mail(From=header)).sender.address == ""


def test_recipients_are_read_from_lists_and_groups():
    headers = read_headers(mail(To='Team: a@x.example, "B, b" <b@x.example>;', Cc="nobody:;"))
    assert [each.address for each in headers.to] == ["a@x.example", "b@x.example"]
    assert headers.cc == ()


@pytest.mark.parametrize(
    ("header", "subject"),
    [
        ("Order\r\n\t1042", "Order 1042"),
        ("=?utf-8?Q?Gr=C3?=\r\n =?utf-8?Q?=BC=C3=9Fe?= 1042", "Grüße 1042"),
        ("=?utf-8?B?w6k?= =?iso-8859-1?Q?t=E9?=", "été"),
        ("=?x-unknown?Q?caf=C3=A9?=", "café"),
        ("=?utf-8?Q?a=00b=0D=0ABcc:_x?=", "ab Bcc: x"),
        ("=?utf-7?Q?+2AA-?=", "=?utf-7?Q?+2AA-?="),
    ],
)
def test_a_subject_is_decoded_to_one_clean_line(header, subject):
    assert read_headers(mail(Subject=header)).subject == subject


@pytest.mark.parametrize("domain", ["tölpel.example", "TÖLPEL.example", "to\u0308lpel.example"])
def test_a_domain_with_accents_is_read_as_records_hold_it(domain):
    headers = read_headers(mail(From=f"Ed <ed@{domain}>", Reply_To=f"ed@{domain}"))
    addresses = {headers.sender.address, headers.reply_to[0].address}
    assert addresses == {deliverable_address("ed@tölpel.example")}


def test_a_domain_of_look_alike_letters_is_not_the_plain_one():
    assert read_headers(mail(From="ada@ｈome.example")).sender.address != "ada@home.example"


def test_a_huge_subject_is_cut_and_its_rest_is_read_as_text():
    result = read(mail(Subject="Order 1042 " + "la " * 56_000 + "cancel it"))
    assert result.headers.subject.startswith("Order 1042 la")
    assert len(result.headers.subject) <= MAX_SUBJECT_CHARS
    assert result.text.endswith("la cancel it\n\nWhere is my order?")


def test_message_ids_keep_their_brackets():
    raw = mail(Message_ID="c3@home.example", References="<c1@a> (first)\r\n <c\r\n 2@a><é@a>")
    headers = read_headers(raw)
    assert (headers.message_id, headers.references) == ("<c3@home.example>", ("<c1@a>", "<c2@a>"))


@pytest.mark.parametrize(
    ("header", "date"),
    [
        ("Mon, 14 Dec 2026 10:12:00 +0100", datetime(2026, 12, 14, 9, 12, tzinfo=UTC)),
        ("14 Dec 2026 09:12 -0000", datetime(2026, 12, 14, 9, 12, tzinfo=UTC)),
        ("31 Dec 9999 23:59:59 -1200", None),
        ("soon", None),
    ],
)
def test_a_date_is_in_utc_or_absent(header, date):
    assert read_headers(mail(Date=header)).date == date


def test_a_mail_delivered_twice_has_one_fingerprint():
    first = b"Received: by a\r\nDelivered-To: help@shop.example\r\n" + mail("One\nTwo\n")
    second = b"Return-Path: <x@y>\nX-Spam: no\n" + mail("One\nTwo").replace(b"\r\n", b"\n")
    assert fingerprint(first) == fingerprint(second)


@pytest.mark.parametrize("message_id", [None, "<same@home.example>"])
def test_different_mails_have_different_fingerprints(message_id):
    changes = [{}, {"body": "Other"}, {"Subject": "Other"}, {"From": "b@b"}, {"Date": "1 Jan 2026"}]
    assert len({fingerprint(mail(Message_ID=message_id, **each)) for each in changes}) == 5


@pytest.mark.parametrize(
    ("raw", "stored"),
    [
        (b"From: a@b\r\nSubject: x\r\n y\r\n\r\nHi\r\n", "1ea9eb74c91ed5a4"),
        (b"From a Mon\nX-A: 1\nbroken\nSubject : x\nCc: c\n\nHi", "14dc29f649648198"),
        (b"From: a@b\nno blank line\nHi", "d6373aa8ce3c7419"),
    ],
)
def test_a_stored_fingerprint_stays_valid(raw, stored):
    assert fingerprint(raw).startswith(stored)


@pytest.mark.parametrize(
    ("topmost", "second"),
    [("mx.host.example", "mx.host.example/4Bx12"), ("localhost", "mail.shop.example")],
)
def test_a_failure_counts_from_each_of_our_filters(topmost, second):
    raw = f"Authentication-Results: {topmost}; dkim=none\r\n".encode() + mail(
        Authentication_Results=f"{second}; dmarc=fail header.from=home.example"
    )
    assert read(raw, own_addresses=frozenset({SHOP})).authentication is Authentication.FAIL


OWN = frozenset({SHOP})
GROUP = {"List_Id": "Help <help.shop.example>", "Precedence": "list"}
PASSED = "mx.example; spf=pass (ok; fine); dmarc=pass (p=NONE) header.from=home.example"
MICROSOFT = "spf=pass (sender IP is 192.0.2.1); dmarc=pass action=none header.from=home.example;"
PASS, FAIL, UNKNOWN = Authentication.PASS, Authentication.FAIL, Authentication.UNKNOWN


def test_mail_through_our_own_group_is_a_customers():
    result = read(mail(Reply_To=SHOP, **GROUP), own_addresses=OWN)
    assert (result.robot, result.headers.reply_to) == (None, ())


def test_mail_through_another_list_is_automated():
    assert read(mail(List_Id="<help.myshop.example>"), own_addresses=OWN).robot


def test_an_absence_notice_through_our_own_group_is_still_automated():
    assert read(mail(Auto_Submitted="auto-replied", **GROUP), own_addresses=OWN).robot


@pytest.mark.parametrize("header", ["X_Original_From", "X_Original_Sender", "Reply_To"])
def test_a_sender_that_our_group_rewrote_is_recovered_but_not_vouched_for(header):
    raw = mail(
        From=f"\"'Ada' via Help\" <{SHOP}>",
        Authentication_Results="mx.example; dmarc=pass header.from=shop.example",
        **GROUP | {header: "ada@shop.example"},
    )
    result = read(raw, own_addresses=OWN, authserv_id="mx.example")
    assert (result.headers.sender, result.authentication) == (Address("ada@shop.example"), UNKNOWN)


def test_a_stranger_cannot_name_another_original_sender():
    raw = mail(X_Original_From="bo@work.example", **GROUP)
    assert read(raw, own_addresses=OWN).headers.sender.address == "ada@home.example"


@pytest.mark.parametrize("sender", ["no-reply@forms.example", SHOP])
def test_a_web_form_is_not_automated_and_its_labels_are_no_history(sender):
    body = "New message\n\nFrom: Ada <ada@home.example>\nDate: today\nSubject: 1042\n\nWhere is it?"
    raw = mail(body, From=sender, Reply_To="ada@home.example", Auto_Submitted="auto-generated")
    form = read(raw, own_addresses=OWN, form_senders=frozenset({"No-Reply@forms.example"}))
    assert (form.robot, form.forwarded, form.text) == (None, False, body)


@pytest.mark.parametrize(
    ("results", "context", "verdict"),
    [
        ([PASSED], {"authserv_id": "MX.example"}, PASS),
        ([PASSED], {}, UNKNOWN),
        ([PASSED], {"authserv_id": "other.example"}, UNKNOWN),
        ([PASSED], {"microsoft": True}, UNKNOWN),
        ([], {"authserv_id": "mx.example"}, UNKNOWN),
        (["mx.example; dmarc=none", PASSED], {"authserv_id": "mx.example"}, UNKNOWN),
        ([PASSED.replace("home.", "work.")], {"authserv_id": "mx.example"}, UNKNOWN),
        ([f"mx.example; spf=none ({PASSED})"], {"authserv_id": "mx.example"}, UNKNOWN),
        ([f'mx.example; spf=none smtp.helo="{PASSED} "'], {"authserv_id": "mx.example"}, UNKNOWN),
        (["mx.example; dmarc=fail header.from=home.example", PASSED], {}, FAIL),
        ([PASSED, "mx.example; dmarc=fail"], {"authserv_id": "mx.example"}, FAIL),
        (["mx.example; dkim=none", "MX.example 1; dmarc=fail (p=none)"], {}, FAIL),
        (["in1.host.example; spf=fail", "in2.host.example; dmarc=fail"], {}, FAIL),
        (["filter; dkim=none", "mx.example; dmarc=fail"], {"authserv_id": "mx.example"}, FAIL),
        ([PASSED, "relay.example; dmarc=fail"], {"authserv_id": "mx.example"}, PASS),
        ([f"mx.microsoft.com 1; {MICROSOFT}"], {"microsoft": True}, PASS),
        ([f"mx.microsoft.com 1; {MICROSOFT}"], {}, UNKNOWN),
        ([MICROSOFT], {"microsoft": True}, PASS),
        ([MICROSOFT], {"authserv_id": "mx.example"}, UNKNOWN),
        ([MICROSOFT.replace("dmarc=pass", "dmarc=bestguesspass")], {"microsoft": True}, UNKNOWN),
    ],
)
def test_only_our_servers_topmost_verdict_passes_and_any_of_its_verdicts_fails(
    results, context, verdict
):
    trace = "".join(f"Authentication-Results: {each}\r\n" for each in results)
    assert read(trace.encode() + mail(), **context).authentication is verdict
