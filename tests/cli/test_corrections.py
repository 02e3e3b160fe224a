"""`sayso corrections` imports, lists and undoes lessons, and the dry runs use them."""

import json
import re
from unittest.mock import patch

import pytest

from sayso.cli import teaching
from sayso.errors import SaysoError
from sayso.processes.agent.classifier import LocalClassifier
from tests.support.commands import sayso_command
from tests.support.mails import mail

GREEN_BAG = "Please send me a green bag for the jacket."


def line(text=GREEN_BAG, requests=("return",), **more):
    return json.dumps({"text": text, "requests": requests} | more, ensure_ascii=False)


def imported(site, *lines, encoding="utf-8"):
    path = site.folder / "examples.jsonl"
    path.write_bytes("\r\n".join(lines).encode(encoding))
    return sayso_command(site, "corrections", "--import", path)


def listed(site):
    return sayso_command(site, "corrections", "--list").out


@pytest.fixture
def unlearnt():
    with patch.object(teaching, "learn_now"):
        yield


def test_triage_uses_an_import_that_came_before_the_first_run(local_site, language_model):
    path = local_site.folder / "mail.eml"
    path.write_bytes(bytes(mail(GREEN_BAG, subject="Order 1042")))

    def requests():
        return json.loads(sayso_command(local_site, "triage", path, "--json").out)["requests"]

    with patch.object(LocalClassifier, "load", return_value=language_model):
        at_first = requests()
        assert not (local_site.folder / "state").exists()
        result = imported(local_site, line(requests=["invoice"]))
        assert (at_first != ["invoice"], requests()) == (True, ["invoice"])
        assert "of the check set" in result.out

        sayso_command(local_site, "corrections", "--undo", re.search(r"imp_\w+", result.out)[0])
        assert requests() == at_first


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_is_read_as_people_save_and_type_it(local_site, unlearnt, encoding):
    lines = (
        line("Größe M, bitte", ["Exchange"], id=7, subject=None),
        "  ",
        '{"Text": "I have moved", "Requests": "Address change, status"}',
        "",
    )
    assert "Imported 2 examples." in imported(local_site, *lines, encoding=encoding).out
    shown = listed(local_site)
    assert re.search(r"exchange .*\n.*Größe M, bitte\n.*address_change, status", shown)


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [
        ("text,requests", "one JSON object a line"),
        ("[1]", "one JSON object a line"),
        ("[" * 100_000, "one JSON object a line"),
        ('{"text": "Hello"}', "`requests`: Field required"),
        (line(requests=["refund"]), "'refund' is no request. Choose from: status"),
        (line(requests=[]), "names no request"),
        (line(" "), "`text` is empty"),
        (line("x" * 10_001), "at most 10000 characters"),
    ],
    ids=lambda each: each[:25],
)
def test_a_faulty_line_is_named_and_nothing_is_imported(local_site, faulty, complaint):
    result = imported(local_site, line(), "", faulty)
    assert (result.status, "line 3: " in result.err, complaint in result.err) == (2, True, True)
    assert listed(local_site) == "There are no lessons.\n"


def test_a_second_import_adds_no_doubles_and_may_relabel(local_site, unlearnt):
    imported(local_site, line(), line("Any news?", ["status"]))
    result = imported(local_site, line(), line("Any news?", ["refund_status"]))

    assert "Imported 1 example, and left out 1 repeat." in result.out
    assert re.findall(r"Waiting  (\w+)", listed(local_site)) == ["return", "refund_status"]


def test_an_import_past_the_limit_is_refused_whole(local_site, unlearnt):
    imported(local_site, line())
    result = imported(local_site, *(line(f"Parcel {number}?") for number in range(2000)))
    assert "2,000 lessons at most, and this would make 2,001" in result.err
    assert listed(local_site).count("lsn_") == 1


def test_an_import_is_kept_if_the_model_cannot_be_had(local_site):
    with patch.object(LocalClassifier, "load", side_effect=SaysoError("Cannot download it.")):
        result = imported(local_site, line())
    assert "Cannot download it. The lessons are kept" in result.err
    assert GREEN_BAG in listed(local_site)


def test_undoing_takes_a_known_id_or_all(local_site, unlearnt):
    imported(local_site, line(), line("Any news?"))
    unknown = sayso_command(local_site, "corrections", "--undo", "lsn_1")
    everything = sayso_command(local_site, "corrections", "--undo", "all")
    assert (unknown.status, everything.out) == (2, "Undid 2 lessons.\n")
