"""`sayso eval` on cases that say what each mail asks."""

import json

import pytest

from tests.support.commands import sayso_command
from tests.support.mails import ADA, QUESTION

CASES = [
    {"text": QUESTION, "requests": ["status"], "lang": "en"},
    {"text": QUESTION, "requests": ["invoice", "status"], "id": "two"},
    {"from": ADA, "body": QUESTION, "requests": ["return"], "outcome": "manual_review", "id": "r"},
    {"from": ADA, "body": QUESTION, "outcome": "draft"},
]


def evaluate(site, cases, *options):
    (site.folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return sayso_command(site, "eval", site.folder / "cases.jsonl", *options)


def test_each_figure_counts_only_the_cases_that_have_its_label(local_site, scripted):
    figures = json.loads(evaluate(local_site, CASES, "--json", "--misses").out)

    def counts(shares, *names):
        return [tuple(shares[name].values()) for name in names]

    assert counts(figures, "first_request_right", "all_requests_right") == [(2, 3), (1, 3)]
    assert counts(figures, "drafted", "wrongly_drafted") == [(1, 1), (1, 1)]
    assert {
        name: counts(shares, "found", "right_when_named")
        for name, shares in figures["by_request"].items()
    } == {"status": [(2, 2), (2, 3)], "return": [(0, 1), (0, 0)], "invoice": [(0, 1), (0, 0)]}
    assert figures["misses"] == ["two", "r"]


def test_the_figures_and_misses_are_given_in_words(local_site, scripted):
    lines = evaluate(local_site, CASES[:2], "--misses").out.splitlines()
    assert [each for each in lines if not each.startswith("Time")] == [
        "First request right      2/2 (100.0%)",
        "All requests right       1/2 (50.0%)",
        "  en: first request right 1/1 (100.0%)",
        "  status: found 2/2 (100.0%), right when named 2/2 (100.0%)",
        "  invoice: found 0/1 (0.0%), right when named -",
        "two: asks invoice, status; taken for status",
    ]


@pytest.mark.parametrize(
    ("case", "complaint"),
    [
        ({"text": QUESTION, "requests": ["refund"]}, "line 1: requests:"),
        ({"from": ADA, "body": QUESTION}, "line 1: outcome:"),
    ],
)
def test_a_case_needs_known_requests_or_an_outcome(local_site, case, complaint):
    result = evaluate(local_site, [case])
    assert (result.status, complaint in result.err) == (2, True)
