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
