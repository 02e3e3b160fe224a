"""Some of the worst mails, each in a process under a memory cap. The rest take too long for CI."""

import json
import subprocess
import sys

from sayso.desk.ids import IdShapes, find_ids
from tests.mail.samples import read_reply
from tests.support.paths import ROOT

OUTCOMES = {
    "tiny parts": "It has more than 1,000,000 lines as sent.",
    "spaces as a picture": "Its text is longer than 5,000,000 bytes.",
    "base64 in crumbs": "It has more than 1,000,000 lines as sent.",
    "deep and long": "Its parts are nested more than 7 deep.",
    "base64 and junk": "read",
    "longest subject": "read",
}


def test_huge_mails_are_read_or_refused_within_the_cap(linux):
    command = [sys.executable, "-m", "tests.limits.worst_mails", *OUTCOMES]
    printed = subprocess.check_output(command, cwd=ROOT, timeout=300)
    results = map(json.loads, printed.splitlines())
    assert {each["mail"]: each["outcome"] for each in results} == OUTCOMES


def test_a_flood_of_numbers_hides_no_second_id():
    text = "order 1042\n" * 5_000 + "and order 1043"
    found = find_ids("", text, IdShapes.learn(["1042"]), lambda key: True)
    assert [each.key for each in found] == ["1042", "1043"]


def test_a_huge_earlier_mail_does_not_keep_the_others_from_being_compared():
    ours = "It is packed today and leaves on Monday with the first van."
    quote = f"Hi\n\nOn 14/12/2026 09:12, Shop <help@shop.example> wrote:\n> {ours}\n> Cancel it."
    assert "Cancel it" in read_reply(quote, earlier_texts=("a " * 400_000, ours)).text
