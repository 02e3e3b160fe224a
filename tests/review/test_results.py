"""What another system answered, as a card lays it out."""

from types import SimpleNamespace

import pytest

from sayso.review.payload import Result, readable_result

TEXT, LINK = {"type": "text", "text": "Paid."}, {"type": "resource_link"}


@pytest.mark.parametrize(
    ("channel", "result", "shown"),
    [
        ("http", None, None),
        ("http", "no\u202eway", Result("no⟦U+202E⟧way", ())),
        ("http", 0, Result("", (("Answer", "0"),))),
        ("http", {"refund": {"id": 7}}, Result("", (("refund.id", "7"),))),
        ("http", {"content": []}, Result("", (("content", "[]"),))),
        ("mcp", {"content": [TEXT, TEXT], "isError": False}, Result("Paid.\n\nPaid.", ())),
        (
            "mcp",
            {"content": [TEXT, LINK]},
            Result("Paid.", (("content[0].type", "resource_link"),)),
        ),
    ],
)
def test_nothing_of_a_result_is_lost(channel, result, shown):
    approval = SimpleNamespace(result=result, draft=SimpleNamespace(channel=channel))
    assert readable_result(approval) == shown
