from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.gate.actor import Actor
from sayso.gate.draft import MAX_TEXT
from sayso.review.diff import MAX_COMPARISONS, diff_of, shortened, word_diff
from tests.support.browser import Browser
from tests.support.site import WAITING

texts = st.text("ab ,\né⟦", max_size=40)


def marked(pieces):
    forms = {"kept": "{}", "removed": "[-{}-]", "added": "[+{}+]"}
    return "".join(forms[kind].format(text) for kind, text in pieces)


def spelled(pieces):
    return tuple(
        "".join(text for kind, text in pieces if kind != other) for other in ("added", "removed")
    )


def changes_on(sayso, card):
    diff = diff_of(
        sayso.services, sayso.services.decisions.get(card["id"], Actor("reviewer", "owner"))
    )
    return diff and {label: marked(pieces) for label, pieces in diff.parts.items()}


@given(texts, texts)
def test_a_diff_spells_both_texts(old, new):
    assert spelled(word_diff(old, new)) == (old, new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("It is packed.", "It is shipped.", "It is [-packed-][+shipped+]."),
        ("Order 1042", "Order 1043", "Order [-1042-][+1043+]"),
        ("Hello Ada", "Hello, Ada\n\nPS", "Hello[+,+] Ada[+\n\nPS+]"),
        ("one two", "one\ntwo", "one[- -][+\n+]two"),
        ("It is sent", "It is not sent", "It is[+ not+] sent"),
    ],
)
def test_only_what_changed_is_marked_and_in_whole_words(old, new, expected):
    assert marked(word_diff(old, new)) == expected


def test_long_unchanged_stretches_are_left_out():
    old = " ".join(map(str, range(100)))
    assert marked(shortened(word_diff(old, old.replace(" 50", "")))) == (
        "[…] 42 43 44 45 46 47 48 49[- 50-] 51 52 53 54 55 56 57 58 […]"
    )


@pytest.mark.parametrize("length", [2000, MAX_TEXT])
def test_repetitive_text_costs_no_more_than_the_allowance(monkeypatch, length):
    old, new = "x" + " a b" * (length // 4) + " x", "y" + " a c" * (length // 4) + " y"
    search, compared = SequenceMatcher.find_longest_match, []

    def counting(matcher, alo, ahi, *rest):
        compared.extend(len(matcher.b2j.get(word, ())) for word in matcher.a[alo:ahi])
        assert sum(compared) <= MAX_COMPARISONS
        return search(matcher, alo, ahi, *rest)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", counting)
    assert spelled(word_diff(old, new)) == (old, new)


def test_a_redrafted_card_shows_the_new_fact_also_after_an_expiry(sayso):
    sayso.receive()
    assert changes_on(sayso, sayso.card()) is None
    sayso.site.change_record("1042", status="packed")
    sayso.run_desk()
    assert f"[-{WAITING}-][+packed+]" in changes_on(sayso, sayso.card())["Text"]

    sayso.pass_time(hours=1)
    sayso.site.change_record("1042", status="shipped")
    Browser(sayso).press("/queue/draft-again")

    assert "[-packed-][+shipped+]" in changes_on(sayso, sayso.card())["Text"]


def test_a_change_that_cannot_be_seen_is_spelled_out(sayso):
    card = sayso.bot.draft(message_text="Pay 100 now")
    edited = sayso.owner.decide("edit", card, {"message_text": "Pay  100\u200b now"}).json()
    page = Browser(sayso).read(f"/cards/{edited['id']}")
    assert "⟦U+200B⟧ ]" in page.partition("What changed")[2]
