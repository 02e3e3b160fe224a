"""The same records, however they were saved, give the same result from the desk."""

from datetime import date
from types import SimpleNamespace

import pytest

from sayso.cli.backtest.dry_run import DryRun
from sayso.desk.classification import JobResult
from tests.support.in_process import ScriptedClassifier
from tests.support.mailboxes import LocalMailbox
from tests.support.mails import mail, raw_of
from tests.support.record_files import COLUMNS, Formatted, as_csv, as_ods, as_xls, as_xlsx, save
from tests.support.site import Site

HEADER = ["request_id", "customer", "email", "due", "status"]
ROWS = [
    HEADER,
    ["1042", "Zoë Müller", "zoe@customer.example", "2026-03-04", "in review"],
    ["0077", "José Muñoz", "jo@customer.example; b@x.example", "2026-03-25", "shipped, in part"],
    ["1044", "Cy", "cy@customer.example", "2026-01-02", "paid"],
    ["1044", "Di", "di@customer.example", "2026-01-02", "open"],
]
CLEAN = as_csv(ROWS, lineterminator="\n")
TYPED = [
    ["Requests, March"],
    [],
    HEADER,
    *(
        [Formatted(int(key), "0000", key), name, email, date.fromisoformat(due), status]
        for key, name, email, due, status in ROWS[1:]
    ),
]
ASKED = [("1042", "zoe"), ("0077", "jo"), ("1044", "cy"), ("1045", "zoe"), ("1042", "jo")]


def with_dates(spelling):
    rows = ([*row[:3], f"{date.fromisoformat(row[3]):{spelling}}", row[4]] for row in ROWS[1:])
    return as_csv([HEADER, *rows])


FORMS = {
    "Windows line ends": as_csv(ROWS),
    "no last line end": CLEAN.rstrip(),
    "all in quotes": as_csv(ROWS, quoting=1),
    "semicolons": as_csv(ROWS, delimiter=";"),
    "sep line": "sep=;\r\n" + as_csv(ROWS, delimiter=";"),
    "Unicode text": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16-be", "cp1252")},
    "Macintosh": CLEAN.replace("\n", "\r"),
    "title and empty rows": "Requests,,,,\n,,,,\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "PowerShell": "#TYPE System.Management.Automation.PSCustomObject\r\n" + CLEAN,
    "repeated header": as_csv([*ROWS[:2], HEADER, *ROWS[2:]]),
    "header case": CLEAN.replace("request_id", " Request ID ").replace("status", "STATUS"),
    "stray spaces": as_csv([[f" {cell}\xa0" for cell in row] for row in ROWS]),
    "reordered": as_csv([["notes", *reversed(row)] for row in ROWS]),
    "ids as floats": CLEAN.replace("1042", "1042.0"),
    "ids in thousands": CLEAN.replace("1042", '"1,042"').replace("1044", '"1,044.00"'),
    "ids forced to text": CLEAN.replace("0077", '"=""0077"""'),
    "named contact": CLEAN.replace("zoe@customer.example", '"Müller, Zoë <ZOE@Customer.Example>"'),
    **{
        f"dates as {spelling}": with_dates(spelling)
        for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y 00:00", "%d-%b-%y", "%B %d, %Y")
    },
    "xlsx": as_xlsx,
    "xls": as_xls,
    "ods": as_ods,
}


def triage(site, content, name="requests.csv"):
    save(site.folder / name, content)
    records = {"kind": "file", "path": name, "columns": COLUMNS}
    records["facts"] = {"due": {"column": "due", "type": "date"}}
    site.configure(records={"requests": records})
    dry_run, classifier = DryRun(site.config_file, "main"), ScriptedClassifier()
    dry_run.models = SimpleNamespace(
        answer=lambda task: JobResult(lease_id="dry", **classifier.answer(task))
    )
    desk = dry_run.desk_on()
    mails = (
        mail(f"Where is request {key}?", sender=f"{who}@customer.example") for key, who in ASKED
    )
    results = [dry_run.judge(desk, raw_of(each)) for each in mails]
    return results, list(dry_run.sources["requests"].sample())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    return Site(folder, LocalMailbox(folder))


@pytest.fixture(scope="module")
def clean(shop):
    return triage(shop, CLEAN)


def test_the_clean_file_gives_drafts_and_stops_and_nothing_is_stored(shop, clean):
    results, records = clean
    assert [(each.request_id, bool(each.draft)) for each in results] == [
        ("1042", True),
        ("0077", True),
        ("1044", False),
        (None, False),
        ("1042", False),
    ]
    assert "Hello Zoë," in results[0].draft
    assert records[0].facts["due"] == "2026-03-04"
    assert not (shop.folder / "state").exists()


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_what_the_clean_file_gives(shop, clean, form):
    content = FORMS[form]
    # Workbooks too are saved as requests.csv, since the name says nothing.
    assert triage(shop, content(TYPED) if callable(content) else content) == clean


def test_text_under_a_workbooks_name_is_read_as_text(shop, clean):
    assert triage(shop, FORMS["Unicode text"], "requests.xls") == clean
