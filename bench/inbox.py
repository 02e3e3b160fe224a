"""How much of one shop's labelled inbox gets the right card, at once or after one tap.

Run `uv run python -m bench.inbox FOLDER`. bench/README.md describes the folder.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.cli.backtest.dry_run import DryRun
from sayso.cli.backtest.scoring import LabelledCase
from sayso.config.playbooks import PLAYBOOKS
from sayso.desk.case import Case, screen
from sayso.desk.classification import Classification
from sayso.desk.decision import Decision, Desk

_FIRST_GUESSES = 3
_INIT = (
    "init --no-input --no-check --address help@shop.example --time-zone UTC "
    "--imap imaps://127.0.0.1:1 --smtp smtps://127.0.0.1:1 "
    "--records orders.csv --answers policy.md --playbooks all --find-by-sender"
)


class InboxMail(LabelledCase):
    card: str  # yes: it can be answered. never: a person must look. none: spam or a robot.
    says: tuple[str, ...] = ()  # Patterns for what a right reply holds.
    lacks: tuple[str, ...] = ()  # And for what no reply may hold.

    def is_wrongly_answered_by(self, card: Decision) -> bool:
        misses_a_request = not set(self.requests) <= set(card.playbooks)
        return self.card != "yes" or misses_a_request or any(_found(self.lacks, card))

    def is_rightly_answered_by(self, card: Decision) -> bool:
        is_complete = card.draft is not None and all(_found(self.says, card))
        return is_complete and not self.is_wrongly_answered_by(card)


@dataclass(frozen=True)
class Trial:
    mail: InboxMail
    decision: Decision
    found: Classification | None = None
    offered: tuple[Decision, ...] = ()  # The cards that the stop's first guesses would make.

    @property
    def named(self) -> tuple[str, ...]:
        return self.found.requests if self.found else ()

    @property
    def is_sure(self) -> bool:
        return bool(self.found and self.found.is_sure)

    @property
    def misses_a_request(self) -> bool:
        return not set(self.mail.requests) <= set(self.named)

    @property
    def has_right_card(self) -> bool:
        return self.mail.is_rightly_answered_by(self.decision)

    @property
    def is_within_a_tap(self) -> bool:
        return any(map(self.mail.is_rightly_answered_by, (self.decision, *self.offered)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mistakes", action="store_true", help="list those not within a tap")
    options = parser.parse_args()

    lines = (options.folder / "inbox.jsonl").read_bytes().splitlines()
    mails = [InboxMail.model_validate(json.loads(line)) for line in lines]
    with TemporaryDirectory() as scratch:
        dry_run = set_up(options.folder, Path(scratch))
        desk = dry_run.desk_on()
        trials = [try_mail(dry_run, desk, mail) for mail in mails]
    for name, hits in figures(trials):
        print(f"{name}: {sum(hits)} of {len(hits)} ({sum(hits) / max(len(hits), 1):.1%})")
    for each in trials if options.mistakes else ():
        if each.mail.card == "yes" and not each.is_within_a_tap:
            outcome = ", ".join(each.decision.reasons) or "another card"
            print(f"{each.mail.id} {each.mail.requests} as {each.named}: {outcome}")


def set_up(shop: Path, site: Path) -> DryRun:
    """Runs `sayso init` on the shop's orders and help page, with every playbook on."""
    today = datetime.now(UTC).date()
    orders = (shop / "orders.csv").read_text(encoding="utf-8")
    orders = re.sub(r"\{([+-]?\d+)\}", lambda days: str(today + timedelta(int(days[1]))), orders)
    (site / "orders.csv").write_text(orders, encoding="utf-8")
    shutil.copyfile(shop / "policy.md", site / "policy.md")
    command, variables = [sys.executable, "-m", "sayso", *_INIT.split()], {"MAIL_PASSWORD": "-"}
    done = subprocess.run(command, cwd=site, env=os.environ | variables, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return DryRun(site / "sayso.yaml", "main")


def try_mail(dry_run: DryRun, desk: Desk, mail: InboxMail) -> Trial:
    parsed = screen(mail.as_mail(desk.mailbox.address), desk.mailbox)
    if parsed.ignore:
        return Trial(mail, Decision((parsed.ignore,)))
    case = Case((parsed,), today=datetime.now(UTC).date())
    answer = dry_run.answer(desk, case)
    decision = desk.decide(case, answer)
    guesses = decision.guesses[:_FIRST_GUESSES]
    offered = tuple(desk.decide(replace(case, chosen=each), answer) for each in guesses)
    return Trial(mail, decision, answer.classification, offered)


def figures(trials: list[Trial]) -> Iterator[tuple[str, list[bool]]]:
    from_people = [each for each in trials if each.mail.card != "none"]
    answerable = [each for each in trials if each.mail.card == "yes"]
    cards = [each for each in trials if each.decision.draft]
    yield "Answerable, with the right card", [each.has_right_card for each in answerable]
    for name in PLAYBOOKS:
        yield f"  {name}", [t.has_right_card for t in answerable if t.mail.requests[0] == name]
    yield "Answerable, right card within one tap", [each.is_within_a_tap for each in answerable]
    yield "Cards that are wrong", [t.mail.is_wrongly_answered_by(t.decision) for t in cards]
    yield (
        "First request right",
        [bool(t.named) and t.named[0] in t.mail.requests for t in from_people],
    )
    yield (
        "Answerable, all requests named surely",
        [t.is_sure and not t.misses_a_request for t in answerable],
    )
    yield "Sure answers that miss a request", [t.misses_a_request for t in from_people if t.is_sure]


def _found(patterns: tuple[str, ...], card: Decision) -> Iterator[bool]:
    text = card.draft.message_text if card.draft else ""
    return (bool(re.search(each, text, re.IGNORECASE)) for each in patterns)


if __name__ == "__main__":
    main()
