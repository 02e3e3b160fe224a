import pytest

from sayso.mail.message import Address, Authentication
from tests.mail.samples import SHOP, mail, read

OWN = frozenset({SHOP})
GROUP = {"List_Id": "Help <help.shop.example>", "Precedence": "list"}
PASSED = "mx.example; spf=pass (ok; fine); dmarc=pass (p=NONE) header.from=home.example"
MICROSOFT = "spf=pass (sender IP is 192.0.2.1); dmarc=pass action=none header.from=home.example;"
PASS, FAIL, UNKNOWN = Authentication.PASS, Authentication.FAIL, Authentication.UNKNOWN


def test_mail_through_our_own_group_is_a_customers():
    result = read(mail(Reply_To=SHOP, **GROUP), own_addresses=OWN)
    assert (result.robot, result.headers.reply_to) == (None, ())


def test_mail_through_another_list_is_a_robots():
    assert read(mail(List_Id="<help.myshop.example>"), own_addresses=OWN).robot


def test_an_absence_notice_through_our_own_group_is_still_a_robots():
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
def test_a_web_form_is_no_robot_and_its_labels_are_no_history(sender):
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
