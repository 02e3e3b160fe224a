"""The keys under a desk's `actions`. The docstring under a key is its help."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue, model_validator

from sayso.config.accounts import AccountSettings
from sayso.config.section import Name, Section, config_error, did_you_mean

ActionKind = Literal["cancel", "address_change", "refund"]
ACTION_KINDS: tuple[ActionKind, ...] = get_args(ActionKind)

SPREADSHEETS = ("file", "google_sheet")  # Kinds of source whose orders only a person changes.
ADDRESS_PARTS = (
    "name",
    "company",
    "line1",
    "line2",
    "postcode",
    "city",
    "region",
    "country",
    "phone",
)
PLACEHOLDER = re.compile(r"\{(\w+)\}")
MAX_DEPTH = 8

_SHOP_KEYS = {"shopify": "shop", "woocommerce": "url"}  # The key that says which shop it is.
_MONEY = ("amount", "amount_text", "amount_in_cents")
_PLACEHOLDERS: dict[ActionKind, tuple[str, ...]] = {
    "cancel": ("order_id",),
    "address_change": ("order_id", "address", *ADDRESS_PARTS),
    "refund": ("order_id", *_MONEY, "currency"),
}
# A call with none of a group would do something else than its card says.
_NEEDED: dict[ActionKind, tuple[tuple[str, ...], ...]] = {
    "cancel": (("order_id",),),
    "address_change": (("order_id",), ("address", "line1")),
    "refund": (("order_id",), _MONEY),
}


class Call(Section):
    endpoint: Name | None = None
    """The endpoint that does it, if the account is of `kind: http`."""
    tool: str | None = Field(default=None, min_length=1, max_length=128)
    """The tool that does it, if the account is of `kind: mcp`."""
    account: Name | None = None
    """That account, if it is not the one of the other actions."""
    arguments: dict[str, JsonValue] = Field(default={}, max_length=50)
    """The JSON to send. A value such as `"{order_id}"` is filled in."""
    parameters: dict[str, JsonValue] = Field(default={}, max_length=50)
    """The values for the parameters in the endpoint's `url`, filled in likewise."""

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if bool(self.endpoint) == bool(self.tool):
            raise config_error("name either an `endpoint` or a `tool`.")
        return self

    @property
    def target(self) -> str:
        return self.endpoint or self.tool or ""

    @property
    def placeholders(self) -> set[str]:
        return {*_placeholders_in(self.arguments), *_placeholders_in(self.parameters)}


class CancelCall(Call):
    refunds: bool = False
    """Whether that call also refunds all that was paid."""


class ActionSettings(Section):
    account: Name
    """The account that changes orders: the shop's, or one of `kind: http` or `kind: mcp`."""
    cancel: CancelCall | None = None
    """The call that cancels an order. Shopify and WooCommerce need none."""
    address_change: Call | None = None
    """The call that changes its delivery address."""
    refund: Call | None = None
    """The call that refunds an amount."""

    @model_validator(mode="after")
    def _placeholders_fit(self) -> Self:
        for kind, call in self.calls.items():
            known, used = _PLACEHOLDERS[kind], call.placeholders
            if unknown := sorted(used.difference(known)):
                hint = f"{did_you_mean(unknown[0], known, 0.6)} There are: {', '.join(known)}."
                raise config_error(f"{{{unknown[0]}}} is unknown.{hint}", kind, "arguments")
            for group in _NEEDED[kind]:
                if used.isdisjoint(group):
                    needed = " or ".join(f'"{{{each}}}"' for each in group)
                    raise config_error(f"one value must be {needed}.", kind, "arguments")
        return self

    @property
    def calls(self) -> dict[ActionKind, Call]:
        """The actions that are mapped to an endpoint or a tool. Empty for a shop's account."""
        return {kind: call for kind in ACTION_KINDS if (call := getattr(self, kind))}

    @property
    def accounts(self) -> set[str]:
        return {self.account, *filter(None, (call.account for call in self.calls.values()))}

    def acts_on(self, source: Section, accounts: Mapping[str, AccountSettings]) -> bool:
        """Whether the orders of this source can be changed through these settings."""
        kind, account = getattr(source, "kind", None), accounts[self.account]
        if self.calls:
            return kind not in SPREADSHEETS
        key = _SHOP_KEYS[account.kind]
        return kind == account.kind and getattr(source, key) == getattr(account, key)

    def check(
        self, accounts: Mapping[str, AccountSettings], sources: list[Section], *place: str
    ) -> None:
        """Raise unless each action leads to an account, and that to one of the desk's sources."""
        kind = accounts[self.account].kind
        if not self.calls and kind not in _SHOP_KEYS:
            fix = "Map `cancel`, `address_change` or `refund` to an endpoint or a tool of it."
            raise config_error(f"'{self.account}' is no shop. {fix}", *place)
        for action, call in self.calls.items():
            name = call.account or self.account
            _check_target(call, name, accounts[name], *place, action)
        fitting = [each for each in sources if self.acts_on(each, accounts)]
        if not fitting and self.calls:
            problem = "this desk reads spreadsheets alone, whose orders a person changes."
            raise config_error(f"{problem} Remove this key.", *place)
        if not fitting:
            problem = f"'{self.account}' is not the shop that this desk's `records` come from."
            fix = f"Give both `kind: {kind}` and the same `{_SHOP_KEYS[kind]}`."
            raise config_error(f"{problem} {fix}", *place, "account")
        if self.calls and len(fitting) > 1:
            problem = "this desk reads several systems, so a call might reach the wrong one."
            raise config_error(f"{problem} Keep one under `records`, beside spreadsheets.", *place)


def _check_target(call: Call, name: str, account: AccountSettings, *place: str) -> None:
    key, kind = ("endpoint", "http") if call.endpoint else ("tool", "mcp")
    if account.kind != kind:
        problem = f"this needs an account of `kind: {kind}`, and '{name}' is {account.kind}."
        raise config_error(problem, *place, key)
    if call.target not in (known := getattr(account, f"{key}s")):
        hint = did_you_mean(call.target, known)
        raise config_error(f"'{call.target}' is not under the {key}s of '{name}'.{hint}", *place)
    needed = sorted(known[call.target].parameters) if call.endpoint else []
    if sorted(call.parameters) != needed:
        problem = f"give just the parameters of its `url`: {', '.join(needed) or 'it has none'}."
        raise config_error(problem, *place, "parameters")


def _placeholders_in(value: JsonValue, depth: int = 0) -> Iterator[str]:
    """Yield the names that a template uses, and refuse one that is not a whole value."""
    if depth > MAX_DEPTH:
        raise config_error(f"`arguments` are nested more than {MAX_DEPTH} deep. Flatten them.")
    if isinstance(value, dict) and list(value.values()) == [None]:  # What YAML makes of {name}.
        raise config_error(f'put quotes around "{{{next(iter(value))}}}" in `arguments`.')
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _placeholders_in(each, depth + 1)
    elif isinstance(value, str) and (found := PLACEHOLDER.search(value)):
        if found[0] != value:
            raise config_error(f"{found[0]} must be a whole value of `arguments`, with no text.")
        yield found[1]
