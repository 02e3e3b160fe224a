"""Which mailbox and which subject a question is about."""

import pytest

from sayso.assistant.answer import NOT_FOUND
from sayso.assistant.subject import Subject, wanted_subject

on_one_kind = pytest.mark.parametrize("mailbox", ["maildir"], indirect=True)

ABOUT_THE_OTHER = [
    "What is new in the private mailbox?",
    "Anything from Ada in private?",
    "Anything new in private this week?",
    "In the private account, find Acme",
    "Search my Private inbox for the subject 'Lunch'",
    "Look in mailbox “private” please",
    "Did boss@shop.example get an invoice?",
    "What is in the boss mailbox?",
    "Anything in the mailbox kim@elsewhere.example?",
    "Was ist neu im Postfach private?",
    "Quoi de neuf dans la boîte mail private ?",
    "¿Qué hay en el buzón de private?",
    "Cosa c'è nella casella private?",
    "O que há na caixa de entrada private?",
    "Wat staat er in de private-mailbox?",
]
ABOUT_THIS_ONE = [
    "Did anyone ask about a private event?",
    "Is anyone interested in private lessons?",
    "Did Ada ask to talk in private?",
    "Search my inbox for private lessons",
    "Did someone ask for my private address?",
    "Any mail from boss@shop.example?",
    "What did ada@customer.example write?",
    "Find the subject 'Our private mailbox is full'",
    "What is new in the support mailbox?",
]


@on_one_kind
def test_a_question_about_another_mailbox_is_not_answered_from_this_one(assistant):
    assistant.sayso.restart(limits={"turns_per_minute": 100})
    assistant.has("Lunch")
    for question in ABOUT_THE_OTHER:
        turn = assistant.ask(question, ("search_mail", {}), "Done.", mailbox="support")
        assert (turn["no_mailbox"], turn["sources"]) == ("other_named", []), question
        assert turn["answer"].startswith("Your question names another mailbox than 'support'")
        assert turn["answer"].endswith("No mailbox was read.")
    for question in ABOUT_THIS_ONE:
        turn = assistant.ask(question)
        assert (turn["mailbox"], "Only" in turn["answer"]) == ("support", False), question


@on_one_kind
def test_a_question_about_both_is_told_that_only_one_was_read(assistant):
    turn = assistant.ask("Compare the support mailbox with the private mailbox.")
    assert "Only 'support' was read." in turn["answer"]


@on_one_kind
def test_a_miss_names_the_subject_that_was_searched_for(assistant):
    turn = assistant.ask("Find the mail with the subject Lunch and tell me who sent it")
    assert turn["answer"].startswith(NOT_FOUND)
    assert "searched for is “Lunch and tell me who sent it”." in turn["answer"]
    assert turn["subject"] == "Lunch and tell me who sent it"


def test_a_subject_is_found_however_its_marks_are_typed(assistant, sayso):
    pairs = [
        ("Kim's mugs", "Kim’s mugs"),
        ("Lee’s cups", "Lee's cups"),
        ("Open 9–17 — “late” Fridays…", 'Open 9-17 -- "late" Fridays...'),
        ("L'été des e-books ?", "L’été des e‑books\u202f?"),
    ]
    for sent, _ in pairs:
        assistant.has(sent)
    for sent, typed in pairs:
        answer = assistant.ask(f"Find the subject `{typed}`")["answer"]
        assert answer.startswith(f"Found 1 message with the exact subject “{sent}”.")
    agent = sayso.api("agent", "inbox:owner")
    for sent, typed in pairs[:2]:
        found = agent.post("/mailbox/search_mail", {"subject": typed}).json()["messages"]
        assert [each["subject"] for each in found] == [sent]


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
