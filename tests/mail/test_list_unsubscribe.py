import pytest

from tests.mail.samples import mail, read


@pytest.mark.parametrize(
    ("sender", "subject", "body"),
    [
        ("ada@home.example", "Discount code", "WINTER10 gives an error. Any idea why?"),
        ("ada@home.example", "Delivered next door", "Nobody there has it."),
        ("ada@home.example", "Emails", "Please unsubscribe me and delete all data."),
        ("info@bakery.example", "Tassen", "Wir nehmen 40 weitere Tassen."),
    ],
)
def test_a_customers_topic_or_address_makes_no_campaign(sender, subject, body):
    raw = mail(body, From=sender, Subject=subject, List_Unsubscribe="<mailto:u@alias.example>")
    assert read(raw).robot is None


def test_a_form_builder_and_a_personal_provider_may_add_list_headers():
    unsubscribe = {"List_Unsubscribe": "<https://forms.example/u>"}
    form = {"From": "noreply@forms.example", "Reply_To": "jo@home.example"}
    assert read(mail("Jo\njo@home.example\nDo you wrap gifts?", **form, **unsubscribe)).is_form
    assert not read(mail("Any green ones left?", Feedback_ID="i1:Host", **unsubscribe)).robot


def test_a_newsletter_about_trouble_needs_no_action():
    letter = {"From": "newsletter@boxes.example", "Precedence": "bulk"}
    result = read(mail("Ours never get lost.", Subject="No more failed deliveries", **letter))
    assert (bool(result.robot), result.action_needed) == (True, None)
