import pytest

from tests.mail.samples import mail, read


def notice(subject, body):
    return read(mail(body, From="no-reply@firm.example", Subject=subject))


@pytest.mark.parametrize(
    "footer",
    [
        "We will never ask for your password.",
        "We are committed to preventing fraudulent emails.",
        "Wir werden Sie nie per E-Mail nach Ihrem Passwort fragen.",
        "Vous disposez d'un droit d'accès et d'opposition.",
        "We will respond within 2 business days.",
    ],
)
def test_a_footer_makes_no_stop_of_a_routine_notice(footer):
    assert not notice("Your statement", f"It is ready.\n\n{footer}").action_needed


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Request opened: Summer sale mug", "Please respond by 9 Jan."),
        ("Help with an order they placed", "It broke. Reply within 48 hours."),
        ("Receipt number 0912", "Your response is due on February 3."),
        ("Delivered back to sender", "The item was not collected."),
    ],
)
def test_a_harmless_word_in_the_subject_hides_no_demand(subject, body):
    assert notice(subject, body).action_needed
