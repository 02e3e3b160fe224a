"""Scores mail reading on a labelled corpus: python bench/reading.py FOLDER [--misses]

FOLDER holds `expected.jsonl`, with one object per mail. bench/README.md describes its keys.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sayso.mail.message import Mail, UnreadableMail
from sayso.mail.parse import parse_mail

# For these, the figure is the share of mails that went wrong.
FALSE_ALARMS = ("People taken for robots", "False forwards")


def score(folder: Path) -> dict[str, dict[str, bool]]:
    """For each measure, whether each mail that is labelled for it was read rightly."""
    results: dict[str, dict[str, bool]] = defaultdict(dict)
    for line in (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines():
        expected = json.loads(line)
        try:
            mail = parse_mail((folder / expected["file"]).read_bytes())
        except UnreadableMail:
            mail = None
        for measure, passed in _checks(expected, mail):
            results[measure][expected["file"]] = passed
    return results


def _checks(expected: dict[str, Any], mail: Mail | None) -> Iterator[tuple[str, bool]]:
    """An unreadable mail fails every measure that it is labelled for."""
    text = _collapse(mail.text) if mail else ""
    for key, wanted in expected.items():
        if key == "automated":
            measure = "Robots caught" if wanted else "People taken for robots"
            yield measure, mail is not None and bool(mail.robot) == wanted
        elif key == "forwarded":
            measure = "Forwards caught" if wanted else "False forwards"
            yield measure, mail is not None and mail.forwarded == wanted
        elif key == "text_has":
            yield "Own text kept", mail is not None and all(_collapse(s) in text for s in wanted)
        elif key == "text_lacks":
            is_clean = not any(_collapse(s) in text for s in wanted)
            yield "History removed", mail is not None and is_clean
        elif key == "sender":
            yield "Sender", mail is not None and mail.headers.sender.address == wanted
        elif key == "subject":
            yield "Subject", mail is not None and mail.headers.subject == _collapse(wanted)


def _collapse(text: str) -> str:
    return " ".join(text.split())


def main() -> None:
    parser = argparse.ArgumentParser(description="Score mail reading on a labelled corpus.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="name the mails that were misread")
    arguments = parser.parse_args()
    for measure, results in sorted(score(arguments.folder).items()):
        misses = [name for name, passed in results.items() if not passed]
        count = len(misses) if measure in FALSE_ALARMS else len(results) - len(misses)
        print(f"{measure:<24} {count:>4} of {len(results):<4} {count / len(results):>7.1%}")
        for name in misses if arguments.misses else ():
            print(f"    {name}")


if __name__ == "__main__":
    main()
