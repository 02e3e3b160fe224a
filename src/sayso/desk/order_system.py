"""What a desk can do to an order in the system that holds it, and with which call."""

from dataclasses import asdict, dataclass, replace
from hashlib import sha256

from pydantic import JsonValue

from sayso.config import Config
from sayso.config.actions import ADDRESS_PARTS, PLACEHOLDER, ActionKind, ActionSettings
from sayso.desk.actions import Action, Cancel, ChangeAddress, Refund, on_one_line
from sayso.desk.postal import split_address
from sayso.desk.record import Money, PostalAddress, Sale
from sayso.text import one_line

_LINES = ("company", "line1", "line2", "postcode", "city")
_KEPT = ("name", "region", "country")  # A system that is not told them keeps the old ones.


@dataclass(frozen=True)
class OrderSystem:
    """A shop, or another system whose endpoints or tools the owner has mapped to the actions."""

    settings: ActionSettings
    sources: frozenset[str]  # Those of the desk's sources that show its orders.
    shows_refunds: bool  # Whether they can tell of a refund at all.

    @classmethod
    def of_desk(cls, name: str, config: Config) -> "OrderSystem | None":
        desk = config.desks[name]
        if (settings := desk.actions) is None:
            return None
        theirs = [x for x in desk.records if settings.acts_on(config.records[x], config.accounts)]
        shows_refunds = any(config.records[each].columns.refunded for each in theirs)
        return cls(settings, frozenset(theirs), shows_refunds)

    @property
    def is_a_shop(self) -> bool:
        return not self.settings.calls

    @property
    def version(self) -> str:
        """A digest that changes with the mapping."""
        return sha256(self.settings.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    @property
    def address_parts(self) -> tuple[str, ...]:
        """The parts of an address that reach the system. With none, all of it stands in `line1`."""
        if (call := self.settings.address_change) is None:
            return ADDRESS_PARTS
        used = call.placeholders.intersection(ADDRESS_PARTS)
        if used and "address" in call.placeholders:
            used.update(each for each in ADDRESS_PARTS if each != "phone")
        return tuple(each for each in ADDRESS_PARTS if each in used)

    def can(self, kind: ActionKind) -> bool:
        return self.is_a_shop or kind in self.settings.calls

    def can_pay_back(self, sale: Sale) -> bool:
        return not (self.is_a_shop and sale.is_paid_offline)

    def cancellation(self, order_id: str, sale: Sale) -> Cancel | None:
        """The action that cancels an order, and refunds it if the system can."""
        if not self.can("cancel") or sale.is_being_fulfilled:
            return None
        cancel = Cancel(
            order_id=order_id,
            order_key=sale.key,
            refundable=sale.refundable,
            refunds=False,
            restocks=self.is_a_shop,
            is_paid_offline=not self.can_pay_back(sale),
        )
        call = self.settings.cancel
        return cancel.model_copy(update={"refunds": call.refunds if call else cancel.can_refund})

    def readdressing(
        self, order_id: str, sale: Sale, recorded: str, written: str
    ) -> ChangeAddress | None:
        """The action that has an order sent to an address, unless its parts would be a guess."""
        is_delivered = sale.address or not self.is_a_shop
        if not (self.can("address_change") and is_delivered) or sale.is_being_fulfilled:
            return None
        old = sale.address or PostalAddress(line1=recorded)
        if self.address_parts:
            known = sale.address or split_address(recorded, PostalAddress())
            new = self._split(written, known or PostalAddress())
        else:
            new = PostalAddress(line1=", ".join(filter(None, map(_tidy, written.splitlines()))))
        if new is None or new == old:
            return None
        return ChangeAddress(order_id=order_id, order_key=sale.key, old=old, new=new)

    def account_for(self, kind: ActionKind) -> str:
        call = self.settings.calls.get(kind)
        return (call and call.account) or self.settings.account

    def _split(self, written: str, known: PostalAddress) -> PostalAddress | None:
        """The parts that the system takes, unless it would miss one that the parcel needs."""
        if (new := split_address(written, known)) is None:
            return None
        needed = {each for each in _LINES if getattr(new, each)}
        needed |= {each for each in _KEPT if getattr(known, each) not in ("", getattr(new, each))}
        if not needed.issubset(self.address_parts):
            return None
        return PostalAddress(**{each: getattr(new, each) for each in self.address_parts})


def filled(template: JsonValue, action: Action) -> JsonValue:
    """The owner's JSON for a mapped action, with each placeholder's value in its place."""
    if isinstance(template, dict):
        return {key: filled(each, action) for key, each in template.items()}
    if isinstance(template, list):
        return [filled(each, action) for each in template]
    found = PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return _values_of(action)[found[1]] if found else template


def _tidy(line: str) -> str:
    return one_line(line).strip(", ")


def _values_of(action: Action) -> dict[str, JsonValue]:
    values: dict[str, JsonValue] = {"order_id": action.order_id}
    if isinstance(action, ChangeAddress):
        values |= asdict(action.new) | {"address": on_one_line(replace(action.new, phone=""))}
    elif isinstance(action, Refund):
        values |= _spellings_of(action.amount)
    return values


def _spellings_of(money: Money) -> dict[str, JsonValue]:
    amount = money.rounded().amount
    return {
        "amount": float(amount),  # Its shortest spelling is exact for up to 15 digits.
        "amount_text": f"{amount:f}",
        "amount_in_cents": int(f"{amount:f}".replace(".", "")),
        "currency": money.currency,
    }
