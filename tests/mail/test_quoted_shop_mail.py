import pytest

from tests.mail.samples import SHOP, read_reply


def own_text(line):
    body = (
        f"Any news?\n\nOn Mon, 28 Dec 2026 at 10:00, Shop <{SHOP}> wrote:\n> Thanks.\n>\n> {line}"
    )
    return read_reply(body, own_addresses=frozenset({SHOP})).text


@pytest.mark.parametrize(
    "line",
    ["Please pay by bank transfer.", "Bitte überweisen Sie den Betrag.", "Update my preferences"],
)
def test_the_shops_own_request_stays_history(line):
    assert own_text(line) == "Any news?"


@pytest.mark.parametrize(
    "line",
    [
        "Make that three mugs.",
        "Can this be green instead?",
        "Old address, it should be 5 Elm Street.",
    ],
)
def test_a_correction_typed_into_the_quote_is_read(line):
    assert line in own_text(line)
