"""What is flagged in an answer before it is kept, and what is cut off around it."""

import pytest

from sayso.desk.letter_body import body_of
from sayso.desk.personal import Customer, details_of_record
from sayso.desk.record import Details, Item, Parcel, Record

DETAILS = Details(
    address="Hauptstraße 5, 50667 Köln, Germany",
    items=(Item("Merino scarf (red)"),),
    parcels=(Parcel("DHL", "JD01", "https://dhl.example/JD01"),),
)
RECORD = Record("SO-20417", "shipped", ("zoe@x.example",), "Dr Zoë van Meer-Li", details=DETAILS)
CUSTOMER = Customer(tuple(details_of_record(RECORD)), "help@shop.example\n0113 496 0000")


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("Thanks ZOE, or Ms Li. Zoë's van is linen.", ["ZOE", "Li", "Zoë"]),
        ("Ask Mr. Quibble, Frau de Vries or Dr who comes.", ["Quibble", "de Vries"]),
        ("Order SO-20417, or #20417, but not 120417.", ["SO-20417", "20417"]),
        ("To Hauptstraße 5 in Koln, 50667, Germany.", ["Hauptstraße 5", "Koln", "50667"]),
        (
            "The merino scarfs: https://dhl.example/JD01",
            ["merino scarfs", "https://dhl.example/JD01"],
        ),
        ("Write to her@work.example or help@shop.example.", ["her@work.example"]),
        ("We rang +44 (0)7700 900123 from 0113 496 0000.", ["+44 (0)7700 900123"]),
        ("It is 1Z999AA10123456784 or RR123456789GB.", ["1Z999AA10123456784", "RR123456789GB"]),
        ("At 12 Old Mill Lane, LS1 4AB.", ["12 Old Mill Lane", "LS1 4AB"]),
        ("Au 3 rue de la Paix, o Calle Mayor 7.", ["3 rue de la Paix", "Calle Mayor 7"]),
        ("It takes 3-5 days, costs 1,250.00 and leaves on 2027-01-04.", []),
    ],
)
def test_what_may_be_about_the_customer_is_flagged(text, flagged):
    assert [each.words for each in CUSTOMER.flags_in(text)] == flagged


@pytest.mark.parametrize(
    "letter",
    [
        "Yes, we do.",
        "Hi Ada, yes, we do.",
        "Good morning Ada\n\nYes, we do.\n\nKind regards,\nTom Baker\nThe Shop",
        "Sehr geehrte Frau Meer,\n\nyes, we do.\n\nMit freundlichen Grüßen\nTom",
        "Hello!\nYes, we do.\nThanks, Tom",
        "Yes, we do.\n-- \nTom",
    ],
)
def test_the_greeting_and_the_signature_are_cut_off(letter):
    assert body_of(letter) == "Yes, we do."


def test_a_sentence_with_a_word_of_a_closing_stays():
    text = "We have three yarns.\nMerino is best.\nThe best one for socks has some nylon in it."
    assert body_of(text) == text
