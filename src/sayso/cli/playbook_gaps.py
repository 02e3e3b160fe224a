"""Says what a desk's playbooks lack, and how to supply it, for `sayso init` and `doctor`."""

from collections.abc import Iterator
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
# By the key under `columns`: the playbooks that need it, and what follows without it.
_DETAILS = {
    "delivered_on": (
        ("return", "exchange"),
        "The records have no day of delivery, from which the window counts, so a return or an "
        "exchange of a delivered order stops.",
    ),
    "invoice": (("invoice",), "The records have no invoice, so each request for one stops."),
}
_SAMPLE = 1000
_MOST_NAMED = 5


def gaps_of(desk: Desk, config: Config) -> Iterator[str]:
    """Yields a few sentences on each gap. Raises if the help pages or records cannot be read."""
    yield from _gaps_in_the_pages(desk)
    yield from _gaps_in_the_rules(desk)
    if desk.settings.is_a_shop or "invoice" in desk.playbooks.enabled:
        for source in desk.sources.by_name:
            yield from _gaps_in_the_records(desk, config, source)


def _gaps_in_the_pages(desk: Desk) -> Iterator[str]:
    yield from desk.help_pages.problems()
    enabled, has_pages = desk.playbooks.enabled, desk.settings.answers is not None
    if "question" in enabled and not has_pages:
        fix = "Name a file or a folder as the desk's `answers`."
        yield f"`question` has no help pages, so each question stops. {fix}"
    if has_pages and enabled.isdisjoint(("question", *_OWN_WORDS)):
        yield "No playbook that is on quotes your help pages. Add `question: {}` to `playbooks`."


def _gaps_in_the_rules(desk: Desk) -> Iterator[str]:
    policies = desk.help_pages.policies(desk.settings.language)
    for name, (key, topic) in _OWN_WORDS.items():
        if name not in desk.playbooks.enabled:
            continue
        settings = vars(desk.settings.playbooks.get(name))
        if "within_days" in settings and not settings["within_days"]:
            fix = f"Set `within_days` under `playbooks.{name}`."
            yield f"`{name}` has no window, so each such mail stops. {fix}"
        if not (settings[key] or name in policies):
            fix = f"Say it in your help pages, or write `{key}` under `playbooks.{name}`."
            yield f"`{name}` does not know {topic}, and stops a mail that needs it. {fix}"


def _gaps_in_the_records(desk: Desk, config: Config, source: str) -> Iterator[str]:
    records = list(islice(desk.sources.by_name[source].sample(), _SAMPLE))
    for key, (playbooks, lack) in _DETAILS.items():
        is_needed = not desk.playbooks.enabled.isdisjoint(playbooks)
        has_a_column = getattr(config.records[source].columns, key)
        if is_needed and not (has_a_column or any(getattr(r.details, key) for r in records)):
            fix = f"Name a column or field that has it as `{key}` under `records.{source}.columns`."
            yield f"{lack} {fix}"
    today = config.working_hours.day_of(datetime.now(UTC))
    unknown = (r.status for r in records if desk.playbooks.stage_of(r, today) is Stage.UNKNOWN)
    if desk.settings.is_a_shop and (statuses := list(dict.fromkeys(filter(None, unknown)))):
        named = ", ".join(f"'{each}'" for each in statuses[:_MOST_NAMED])
        yield (
            f"It is not clear whether an order has left if its status is {named}, so a return or "
            "a cancellation of it stops. Say what each means under the desk's `stages`."
        )
