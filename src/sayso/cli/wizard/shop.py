"""Asks for a Shopify or WooCommerce shop: a credential that reads, and one that may write."""

from dataclasses import dataclass
from typing import Any

from sayso.cli import write_access
from sayso.cli.checks import check_account, check_records
from sayso.cli.wizard.dialogue import (
    SHOP_SECRET,
    SHOP_WRITE_SECRET,
    Dialogue,
    GoBack,
    Question,
    Secret,
)
from sayso.cli.wizard.plan import DESK, RECORDS, SHOP, Plan
from sayso.errors import SaysoError
from sayso.records import open_sources
from sayso.roles import Role


@dataclass(frozen=True)
class _Kind:
    """How one kind of shop is asked for. Its source and its account have the same keys."""

    site_key: str
    site_prompt: str
    id_key: str
    secret_key: str
    how_to_read: str


KINDS = {
    "shopify": _Kind(
        "shop",
        "The shop's name before .myshopify.com",
        "client_id",
        "client_secret",
        "Make an app in your shop's Dev Dashboard, and install it. Give it the scopes read_orders "
        "and read_all_orders, and access to customers' names, addresses and email addresses. "
        "Shopify allows that from its Grow plan up.",
    ),
    "woocommerce": _Kind(
        "url",
        "The shop's address, such as https://shop.example",
        "consumer_key",
        "consumer_secret",
        "Make a key with the permission Read, under WooCommerce, Settings, Advanced, REST API.",
    ),
}
_ACTING_PLAYBOOKS = ("cancel", "address_change")


def ask_for_shop(dialogue: Dialogue, plan: Plan, kind: str) -> None:
    """Adds the shop as the source of records. Raises ValueError or SaysoError if it fails."""
    keys = KINDS[kind]

    def read_site(typed: str) -> dict[str, Any]:
        site = {"kind": kind, keys.site_key: typed}
        plan.validate(records={RECORDS: site | {keys.id_key: "any", keys.secret_key: "any"}})
        return site

    question = Question("--shop", keys.site_prompt, keys.how_to_read, remembers=True)
    source = dialogue.ask(question, read_site)
    if kind == "shopify":
        source["api_url"] = dialogue.ask_if_flagged("--shop-api-url", str)
    records = {RECORDS: source | _credential(dialogue, plan, keys, "--shop-key", SHOP_SECRET)}
    opened = open_sources(plan.validate(records=records))[RECORDS]
    dialogue.check(lambda: check_records(RECORDS, opened))
    plan.add(records=records)


def offer_actions(dialogue: Dialogue, plan: Plan) -> None:
    """Connects the credential that changes orders, or says how to do so later."""
    kind = plan.sections["records"][RECORDS]["kind"]
    if kind not in KINDS:
        if dialogue.flags.pop("--actions", "no") == "yes":
            dialogue.reject("--actions", ValueError("it needs --records shopify or woocommerce"))
        _say_what_a_shop_could_do(dialogue, plan)
        return
    intro = (
        "Sayso can also cancel, readdress and refund orders, each time that you approve it. That "
        f"needs {write_access.NEEDED[kind]}. Only the process that sends gets it."
    )
    question = Question("--actions", "Connect that now? (yes, no)", intro, default="no")
    while dialogue.choose(question, "yes", "no") == "yes":
        try:
            _connect_account(dialogue, plan, kind)
            return
        except GoBack:
            continue
        except (ValueError, SaysoError) as error:
            dialogue.reject("--actions", error)
    dialogue.say(write_access.how_to_connect(kind, DESK))


def _connect_account(dialogue: Dialogue, plan: Plan, kind: str) -> None:
    credential = _credential(dialogue, plan, KINDS[kind], "--shop-write-key", SHOP_WRITE_SECRET)
    sections: dict[str, Any] = {
        "accounts": {SHOP: plan.sections["records"][RECORDS] | credential},
        "desks": {DESK: plan.sections["desks"][DESK] | {"actions": {"account": SHOP}}},
    }
    courier = plan.validate(Role.COURIER, **sections)
    write_access.require_write_credentials_differ(plan.validate(**sections), courier)
    dialogue.check(lambda: check_account(courier, SHOP))
    plan.add(**sections)
    dialogue.say(f"Actions are on, through {write_access.NEEDED[kind]}.")
    if not _has_an_acting_playbook(plan):
        dialogue.say("To have them proposed, add `cancel` and `address_change` to `playbooks`.")


def _credential(
    dialogue: Dialogue, plan: Plan, keys: _Kind, id_flag: str, secret: Secret
) -> dict[str, Any]:
    """Asks for an id and its secret. A person's empty answer raises GoBack."""

    def ask(flag: str, key: str, *, is_secret: bool = False) -> str:
        question = Question(flag, f"Its {key.replace('_', ' ')}", is_secret=is_secret)
        return dialogue.ask_or_go_back(question, str.strip)

    its_id, its_secret = (
        ask(id_flag, keys.id_key),
        ask(secret.flag, keys.secret_key, is_secret=True),
    )
    return {
        keys.id_key: plan.variable(secret.variable.replace("SECRET", "KEY"), its_id),
        keys.secret_key: plan.variable(secret.variable, its_secret),
    }


def _say_what_a_shop_could_do(dialogue: Dialogue, plan: Plan) -> None:
    if _has_an_acting_playbook(plan):
        dialogue.say(
            "\nWith a spreadsheet, a cancellation or a new address is a task for you. If Sayso "
            "reads your shop itself, it can make the change once you approve. That needs "
            f"{', or '.join(write_access.NEEDED.values())}: see docs/shops.md."
        )


def _has_an_acting_playbook(plan: Plan) -> bool:
    return any(each in plan.sections["desks"][DESK]["playbooks"] for each in _ACTING_PLAYBOOKS)
