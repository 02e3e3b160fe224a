"""Asks what the desk is to answer, and for what that needs: help pages and a return window."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from sayso.cli.wizard.dialogue import Dialogue, Question, existing_path
from sayso.cli.wizard.plan import DESK, MAILBOX, RECORDS, Plan
from sayso.config.playbooks import PLAYBOOKS, WITHOUT_A_RECORD
from sayso.config.section import did_you_mean
from sayso.desk.classification import RequestType
from sayso.desk.decision import Desk
from sayso.desk.gaps import gaps_of
from sayso.desk.help_pages import HelpPages
from sayso.desk.record import SourceUnavailable
from sayso.errors import ConfigError
from sayso.records import open_sources
from sayso.records.remote import RemoteSource

_ALL, _NONE = "all", "none"
_WITH_A_WINDOW: tuple[RequestType, ...] = ("return", "exchange")
_MAX_DAYS = 3650
_NO_WEBSITE = "Sayso reads no website. Save the pages in a folder, and name that"
_WHAT_IT_ANSWERS = {
    "status": "where an order or a case stands",
    "return": "how to send something back, or that it is too late",
    "exchange": "the same, for a swap",
    "cancel": "that you have the request, or that the order has left",
    "address_change": "the same, for a new address",
    "damaged": "an apology, and your next step",
    "refund_status": "what was refunded, and when",
    "invoice": "the invoice, as a link or a PDF",
    "question": "the passage of your help pages that answers it",
    "thanks": "a line in return",
}
_PAGES = Question(
    "--answers",
    f"Your help pages, or {_NONE}",
    "Sayso can answer questions in the words of your help pages, and needs no orders for that. "
    "Drag a file or a folder into this window: Markdown, text, HTML or PDF.",
    default=_NONE,
)
_PLAYBOOKS = Question(
    "--playbooks",
    f"Which playbooks? ({_ALL}, or names with commas)",
    "A playbook writes the reply to one kind of request, for you to approve. All other mail stops "
    "for you. A shop can use them all. Any other business wants `status` and `question`.\n"
    + "\n".join(f"  {name:<16}{_WHAT_IT_ANSWERS[name]}" for name in PLAYBOOKS),
    default="status",
)
_BY_SENDER = Question(
    "--find-by-sender",
    "Find an order by its sender? (yes, no)",
    "Many mails name no order. Sayso can then take the sender's order, if there is just one that "
    "the mail can mean. The card says how it was found.",
    default="no",
)


def needs_no_records(dialogue: Dialogue) -> bool:
    """Whether the flags ask for a desk that answers from its help pages alone."""
    if "--records" in dialogue.flags or _PLAYBOOKS.flag not in dialogue.flags:
        return False
    try:
        return WITHOUT_A_RECORD.issuperset(_named(dialogue.flags[_PLAYBOOKS.flag]))
    except ValueError as error:
        if not dialogue.is_interactive:
            dialogue.reject(_PLAYBOOKS.flag, error)
        return False


def ask_for_playbooks(dialogue: Dialogue, plan: Plan) -> None:
    """Completes the desk. With neither records nor help pages, the plan gets none."""
    has_records = "records" in plan.sections
    pages = dialogue.ask(_PAGES, partial(_readable_pages, plan))
    if not (has_records or pages or _PLAYBOOKS.flag in dialogue.flags):
        return
    names = _ask_which(dialogue, has_records=has_records, has_pages=bool(pages))
    days = _ask_for_windows(dialogue, names, HelpPages(pages))
    finds_by_sender = dialogue.choose(_BY_SENDER, "yes", "no") == "yes" if has_records else None
    desk = {
        "mailbox": MAILBOX,
        "records": RECORDS if has_records else None,
        "answers": pages and plan.path(pages),
        "find_by_sender": finds_by_sender,
        "playbooks": {name: {"within_days": days.get(name)} for name in names},
    }
    config = plan.add(desks={DESK: desk})
    sources = open_sources(config)
    if not dialogue.runs_checks and isinstance(sources.get(RECORDS), RemoteSource):
        return  # The gaps would be looked for in the shop.
    if gaps := list(gaps_of(Desk(DESK, config, sources), config)):
        dialogue.say(f"\nYou can supply these later, in {plan.config_file}:")
        dialogue.say("\n".join(f"- {each.for_the_file}" for each in gaps))


def _readable_pages(plan: Plan, typed: str) -> Path | None:
    if typed.lower() == _NONE:
        return None
    path = existing_path(typed, if_an_address=_NO_WEBSITE)
    if plan.folder.is_relative_to(path):  # A reply could quote a file with a password.
        raise ValueError("Sayso's own files go there too. Give the pages a folder of their own")
    try:
        HelpPages(path).passages()
    except SourceUnavailable as error:
        raise ConfigError(str(error)) from None
    return path


def _ask_which(dialogue: Dialogue, *, has_records: bool, has_pages: bool) -> tuple[str, ...]:
    if not has_records:
        return dialogue.ask_if_flagged(_PLAYBOOKS.flag, _named_without_records) or ("question",)
    offers_questions = has_pages and dialogue.is_interactive
    question = replace(_PLAYBOOKS, default="status, question") if offers_questions else _PLAYBOOKS
    return dialogue.ask(question, _named)


def _ask_for_windows(
    dialogue: Dialogue, names: tuple[str, ...], pages: HelpPages
) -> dict[str, int | None]:
    """Asks for the days of each playbook that has a window, proposing what the pages state."""
    windows = pages.windows()
    days: dict[str, int | None] = {}
    for name in (each for each in _WITH_A_WINDOW if each in names):
        if stated := windows.get(name):
            dialogue.say(f"\nFor `{name}`, your help pages say: {stated.sentence}")
        prompt = f"Days after delivery to {name} an item, or {_NONE}"
        question = Question("", prompt, default=str(stated.days) if stated else _NONE)
        days[name] = dialogue.ask(question, _days)
    return days


def _days(text: str) -> int | None:
    if text.lower() == _NONE:
        return None
    days = re.fullmatch(r"([0-9]{1,4})(?: ?days?)?", text.lower())
    if not (days and 1 <= int(days[1]) <= _MAX_DAYS):
        raise ValueError(f"write a number of days from 1 to {_MAX_DAYS:,}, or {_NONE}")
    return int(days[1])


def _named(text: str) -> tuple[str, ...]:
    """Returns the playbooks in a typed list, in their usual order."""
    names = re.findall(r"[^\s,;]+", text.lower().replace("-", "_"))
    how = f"Write {_ALL}, or some of: {', '.join(PLAYBOOKS)}"
    if not names:
        raise ValueError(how)
    for name in names:
        if name not in (_ALL, *PLAYBOOKS):
            hint = did_you_mean(name, PLAYBOOKS, 0.6)
            raise ValueError(f"there is no playbook '{name}'.{hint} {how}")
    return tuple(each for each in PLAYBOOKS if each in names or _ALL in names)


def _named_without_records(text: str) -> tuple[str, ...]:
    names = _named(text)
    if not WITHOUT_A_RECORD.issuperset(names):
        raise ValueError("only `question` and `thanks` answer without records. Give --records")
    return names
