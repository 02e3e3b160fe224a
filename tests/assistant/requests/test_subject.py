import pytest

from sayso.assistant.subject import Subject, wanted_subject


@pytest.mark.parametrize(
    ("request_text", "wanted"),
    [
        ('Find the mail with subject "Order 1042"', "Order 1042"),
        ('subject `a "b" c`', 'a "b" c'),
        ("Subject “Größe & Co.” please", "Größe & Co."),
        ("SUBJECT „Rechnung“", "Rechnung"),
        ("subject 'Today's meeting'", "Today's meeting"),
        ("subject ‘Today’s meeting’.", "Today’s meeting"),
        ("What's in Ada's mail with subject 'Hi', and who's it from?", "Hi"),
        ("subject 'The Smiths' order' please", "The Smiths' order"),
        ("subject 'Order status' from the Smiths' shop", "Order status"),
        ("subject 'Mugs' or 'Cups'", "Mugs"),
        ('From "Ada", with the subject "Hi" or "Ho"', "Hi"),
        ('Is "Lunch" or "Dinner" a subject here?', "Lunch"),
        ('Find "Change of subject" by "Ada", subject line "Real"', "Real"),
        ("subject \"It's 'fine'\"", "It's 'fine'"),
        ('The 27" screen, subject "Dead pixel"', "Dead pixel"),
        ("Find subject: Delivery on v2.1. Then sum it up.", "Delivery on v2.1"),
        ("The subject is Ada's order", "Ada's order"),
        ("Any mail with the subject Lunch tomorrow?", "Lunch tomorrow"),
        ("with the subject: Re: Lunch\nand more", "Re: Lunch"),
        ('subject “Say "hi" now”', 'Say "hi" now'),
        ('subject "The “big” sale"', "The “big” sale"),
        ("Find the '24 mail with subject 'Hi'", "Hi"),
        ("subject 'Rock 'n' roll'", "Rock 'n' roll"),
        ("subject 'Order status' or 'Late mugs' from Ada", "Order status"),
        ('Find "Lunch"', None),
        ('List the subjects of mail from "Ada"', None),
        ("What is the subject of my last mail?", None),
        ("Tell me what the subject is.", None),
    ],
)
def test_the_wanted_subject(request_text, wanted):
    assert getattr(wanted_subject(request_text), "text", None) == wanted


def test_exact_means_case_and_all_but_not_folding():
    assert Subject(text="Café order").is_exactly("Cafe\u0301  order")
    assert not any(map(Subject(text="Lunch").is_exactly, ("lunch", "Re: Lunch", "Lunch!")))


def test_without_quotes_the_last_mark_may_be_the_subjects_own():
    wanted = wanted_subject("Find the mail with the subject Where is my order?")
    assert all(map(wanted.is_exactly, ("Where is my order?", "Where is my order")))
