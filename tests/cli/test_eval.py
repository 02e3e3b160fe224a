import json
from contextlib import closing

import pytest

from tests.support.commands import sayso_command
from tests.support.in_process import InProcess
from tests.support.llm import ScriptedLlm, classified
from tests.support.mails import ADA
from tests.support.paths import SHARED

DESK_CASES = SHARED / "desk-cases/cases.jsonl"
SAYS_STATUS = classified("status", words="Where is")
SAYS_BILLING = classified("status", "complaint", words="Where is")


def case(outcome, *reasons, **fields):
    mail = {"from": f"Åda <{ADA}>", "subject": "Hi", "body": "Where is order 1042?", "lang": "en"}
    return json.dumps(mail | {"outcome": outcome, "request_id": 1042, "reasons": reasons} | fields)


@pytest.fixture
def llm(local_site):
    with closing(ScriptedLlm()) as server:
        local_site.configure(model=server.settings(), desk={"classifier": "model"})
        yield server


def evaluate(site, lines, *options):
    (site.folder / "cases.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return sayso_command(site, "eval", site.folder / "cases.jsonl", *options)


def test_exported_corrections_are_cases(local_site, llm):
    with closing(InProcess(local_site)) as sayso:
        sayso.classifier.says(is_sure=False)
        sayso.receive("Where is order 1042?\u2028Grüße")
        sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/status-only")
        sayso.run_desk()
    counts = sayso_command(local_site, "corrections", "--desk", "main").out
    assert counts.split() == ["status_only", "1", "second_issue", "0"]
    llm.answers = [SAYS_STATUS]

    exported = sayso_command(local_site, "corrections", "--export").out

    figures = json.loads(evaluate(local_site, [exported], "--json").out)
    assert (figures["cases"], figures["drafted"]) == (1, {"count": 1, "of": 1})


def test_each_figure_counts_what_it_says(local_site, llm):
    cases = [
        (case("draft"), SAYS_STATUS),
        (case("draft", id="too cautious"), SAYS_BILLING),
        (case("draft", id="other record", request_id="1043"), SAYS_STATUS),
        (case("manual_review", "second_issue"), SAYS_BILLING),
        (case("manual_review", "second_issue", id="missed"), SAYS_STATUS),
        (case("manual_review", "out_of_scope", id="other reason"), SAYS_BILLING),
    ]
    llm.answers = [answer for _, answer in cases]

    result = evaluate(local_site, [line for line, _ in cases], "--json", "--misses")

    figures = json.loads(result.out)
    assert figures["by_language"]["en"] == {
        "drafted": {"count": 1, "of": 3},
        "wrongly_drafted": {"count": 1, "of": 3},
        "wrong_sender_or_record": {"count": 1, "of": 6},
        "stops_with_every_reason": {"count": 1, "of": 3},
    }
    assert figures["misses"] == ["too cautious", "other record", "missed", "other reason"]


def test_a_case_can_name_a_csv_file_beside_it(local_site, llm):
    llm.answers = [SAYS_STATUS]
    (local_site.folder / "orders.csv").write_text(f"request_id,email,status\nSO-77,{ADA},packed\n")
    line = case("draft", records="orders", body="Where is order SO-77?", request_id="SO-77")
    assert "Drafted                  1/1 (100.0%)" in evaluate(local_site, [line]).out


def test_an_outage_is_not_scored(local_site, llm):
    llm.answers = [503]
    result = evaluate(local_site, [case("manual_review")])
    assert (result.status, result.out, "Nothing was scored" in result.err) == (1, "", True)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ([], "holds no case"),
        ([case("draft"), "{"], "line 2: write one JSON object"),
        (["[]"], "line 1: write one JSON object"),
        ([case("answered")], "line 1: outcome:"),
        ([case("draft", records="../x")], "line 1: records:"),
        ([case("draft", records="tickets")], "needs the records 'tickets'"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(local_site, lines, complaint):
    result = evaluate(local_site, lines)
    assert (result.status, complaint in result.err) == (2, True)


@pytest.mark.skipif(not DESK_CASES.exists(), reason="the shared desk cases are absent")
def test_no_sample_case_is_drafted_for_a_wrong_sender_or_record(local_site, language_model):
    figures = json.loads(sayso_command(local_site, "eval", DESK_CASES, "--json").out)
    assert figures["drafted"]["count"] > 0
    assert figures["wrong_sender_or_record"]["count"] == 0
