"""Says what a desk's playbooks lack, and how to supply it, for `init`, `doctor` and Settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from sayso.config import Config
from sayso.desk.classification import RequestType
from sayso.desk.decision import Desk
from sayso.desk.stages import Stage

# The playbooks that quote the help pages, unless the key holds the owner's words.
_OWN_WORDS: dict[RequestType, tuple[str, str]] = {
    "return": ("instructions", "what the customer is to do"),
    "exchange": ("instructions", "what the customer is to do"),
    "damaged": ("instructions", "what you do about damage"),
    "refund_status": ("time_to_show", "how long a refund takes"),
}
# By the key under `columns`: the playbooks that need it, what it is, and what follows without it.
_DETAILS = {
    "delivered_on": (
        ("return", "exchange"),
        "day of delivery",
        "from which the window counts, so a return or an exchange of a delivered order stops.",
    ),
    "invoice": (("invoice",), "invoice", "so each request for one stops."),
}
_SAMPLE = 1000
_MOST_NAMED = 5


@dataclass(frozen=True)
class Gap:
    """Something that keeps playbooks from answering, told for each place where it can be mended."""

    playbooks: tuple[str, ...]  # Empty if it is about the help pages as a whole.
    for_the_file: str
    for_the_browser: str
    statuses: tuple[str, ...] = ()  # Those whose stage is not known.


def gaps_of(desk: Desk, config: Config) -> Iterator[Gap]:
    """Yield each gap. Raises `SourceUnavailable` if the help pages or records cannot be read."""
    yield from _gaps_in_the_pages(desk)
    yield from _gaps_in_the_rules(desk)
    if desk.settings.is_a_shop or "invoice" in desk.playbooks.enabled:
        for source in desk.sources.by_name:
            yield from _gaps_in_the_records(desk, config, source)


def _gaps_in_the_pages(desk: Desk) -> Iterator[Gap]:
    yield from (Gap((), problem, problem) for problem in desk.help_pages.problems())
    enabled, has_pages = desk.playbooks.enabled, bool(desk.help_pages.passages())
    if "question" in enabled and not has_pages:
        lack = "has no help pages, so each question stops."
        fix = "Name a file or a folder as the desk's `answers`."
        yield _gap_of("question", lack, fix, "Write or upload one under Help pages.")
    if has_pages and enabled.isdisjoint(("question", *_OWN_WORDS)):
        lack = "No playbook that is on quotes your help pages."
        yield Gap(
            (), f"{lack} Add `question: {{}}` to `playbooks`.", f"{lack} Switch on Questions."
        )


def _gaps_in_the_rules(desk: Desk) -> Iterator[Gap]:
    policies = desk.help_pages.policies(desk.settings.language)
    for name, (key, topic) in _OWN_WORDS.items():
        if name not in desk.playbooks.enabled:
            continue
        settings = vars(desk.settings.playbooks.get(name))
        if "within_days" in settings and not settings["within_days"]:
            fix = f"Set `within_days` under `playbooks.{name}`."
            yield _gap_of(
                name, "has no window, so each such mail stops.", fix, "Give it under Rules."
            )
        if not (settings[key] or name in policies):
            lack = f"does not know {topic}, and stops a mail that needs it."
            fix = f"Say it in your help pages, or write `{key}` under `playbooks.{name}`."
            yield _gap_of(name, lack, fix, "Write it below, or in your help pages.")


def _gaps_in_the_records(desk: Desk, config: Config, source: str) -> Iterator[Gap]:
    records = list(islice(desk.sources.by_name[source].sample(), _SAMPLE))
    for key, (playbooks, detail, outcome) in _DETAILS.items():
        is_needed = not desk.playbooks.enabled.isdisjoint(playbooks)
        has_a_column = getattr(config.records[source].columns, key)
        if is_needed and not (has_a_column or any(getattr(r.details, key) for r in records)):
            fix = f"Name a column or field that has it as `{key}` under `records.{source}.columns`."
            in_short = f"“{source}” has no {detail}, so mail that needs one stops."
            yield Gap(
                playbooks,
                f"The records have no {detail}, {outcome} {fix}",
                f"{in_short} Name that column in sayso.yaml.",
            )
    today = config.working_hours.day_of(datetime.now(UTC))
    unknown = (r.status for r in records if desk.playbooks.stage_of(r, today) is Stage.UNKNOWN)
    if desk.settings.is_a_shop and (statuses := list(dict.fromkeys(filter(None, unknown)))):
        named = ", ".join(f"'{each}'" for each in statuses[:_MOST_NAMED])
        lack = (
            f"It is not clear whether an order has left if its status is {named}, so a return or "
            "a cancellation of it stops."
        )
        fix = "Say what each means under the desk's `stages`."
        yield Gap((), f"{lack} {fix}", f"{lack} Say below what each means.", tuple(statuses))


def _gap_of(playbook: str, lack: str, in_the_file: str, in_the_browser: str) -> Gap:
    return Gap((playbook,), f"`{playbook}` {lack} {in_the_file}", f"It {lack} {in_the_browser}")
