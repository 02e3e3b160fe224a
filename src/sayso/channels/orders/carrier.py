"""Makes an approved change to an order, once, and only if the order is as the card showed it."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from typing import Generic, Protocol, TypeVar

import httpx2

from sayso.channels import http
from sayso.channels.channel import Carrier, Context
from sayso.channels.orders import ShopSettings
from sayso.desk.actions import ACTION, Action, Cancel, ChangeAddress, Refund
from sayso.desk.record import PostalAddress, Sale
from sayso.errors import SaysoError
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.http import NO_KEEP_ALIVE, Client

# A cache on the way would show the order as it was.
_HEADERS = {"Accept": "application/json", "Cache-Control": "no-cache"} | NO_KEEP_ALIVE


class ShopOrder(Protocol):
    @property
    def sale(self) -> Sale: ...

    @property
    def is_cancelled(self) -> bool: ...


Order = TypeVar("Order", bound=ShopOrder)


@dataclass(frozen=True)
class Attempt:
    mark: str  # Names the approval. It is left on the order, to be found there again.
    still_claimed: Callable[[], bool]


class OrderCarrier(Carrier, Generic[Order]):
    """The carrier of a shop's account. A subclass reads and writes by its shop's API."""

    provider: str
    address_key: str  # Where the config names the shop.

    def __init__(self, settings: ShopSettings, context: Context) -> None:
        self._subject_for = settings.subject_for
        self._client = Client(
            self.provider,
            settings.timeout_seconds,
            _HEADERS,
            address_key=self.address_key,
            now=lambda: context.database.now().timestamp(),
        )

    def accepts(self, draft: Draft) -> bool:
        return draft.subject == self._subject_for(draft.recipient_id)

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        action = ACTION.validate_python(outgoing.draft.details)
        try:
            order = self._read(action)
        except SaysoError as error:
            return NotSent(str(error), retryable=True)
        if order is None:
            problem = f"{self.provider} does not show this order to the account that changes it."
            return NotSent(problem, retryable=False)
        action = _keeping_the_phone(action, order)
        # Neither shop checks this itself, or takes a version of the order to compare.
        if objection := _objection(action, order):
            return NotSent(objection, retryable=False)
        attempt = Attempt(mark_of(outgoing), still_claimed)
        match action:
            case Cancel():
                return self._cancel(action, order, attempt)
            case ChangeAddress():
                return self._change_address(action, order, attempt)
            case Refund():
                return self._refund(action, order, attempt)

    def find_sent(self, outgoing: Outgoing) -> Sent | NotSent | None:
        action = ACTION.validate_python(outgoing.draft.details)
        if (order := self._read(action)) is None:
            return None
        outcome = self._outcome_shown(_keeping_the_phone(action, order), order, outgoing)
        return None if isinstance(outcome, Unknown) else outcome

    @abstractmethod
    def _read(self, action: Action) -> Order | None:
        """Read the action's order as it is now. Raises SaysoError if the shop cannot be asked."""

    @abstractmethod
    def _cancel(self, action: Cancel, order: Order, attempt: Attempt) -> Outcome: ...

    @abstractmethod
    def _change_address(self, action: ChangeAddress, order: Order, attempt: Attempt) -> Outcome: ...

    @abstractmethod
    def _refund(self, action: Refund, order: Order, attempt: Attempt) -> Outcome: ...

    @abstractmethod
    def _outcome_shown(self, action: Action, order: Order, outgoing: Outgoing) -> Outcome | None:
        """Tell from the order what became of an attempt. A write may still be on its way."""

    def _write(
        self,
        request: httpx2.Request,
        attempt: Attempt,
        refusal: Callable[[httpx2.Response], NotSent | Unknown | None],
        refusal_statuses: Collection[int],
    ) -> httpx2.Response | NotSent | Unknown:
        return http.post_once(
            str(request.url),
            request.content,
            request.headers,
            provider=self.provider,
            timeout=self._client.timeout,
            still_claimed=attempt.still_claimed,
            refusal=refusal,
            refusal_statuses=refusal_statuses,
            method=request.method,
            address_key=self.address_key,
        )


def mark_of(outgoing: Outgoing) -> str:
    return f"Sayso {outgoing.approval_id}"


def names_for(change: ChangeAddress, old_names: tuple[str, str]) -> tuple[str, str]:
    """Split the new address's name into a first and a last one. The same name keeps its split."""
    first, _, last = change.new.name.rpartition(" ")
    return old_names if change.new.name == change.old.name else (first, last)


def address_outcome(change: ChangeAddress, shown: PostalAddress | None) -> Sent | Unknown:
    """Judge the address that an order shows after the change.

    A shop may respell a part, or fill in the region. So a change to no more than the spelling
    counts once the order shows anything but the old address.
    """
    asked, found = _plain(change.new), _plain(shown or PostalAddress())
    if not asked["region"]:
        del asked["region"], found["region"]
    if found == asked and shown != change.old:
        return Sent(change.order_key, result={"address": "changed"})
    return Unknown("The order does not show the new address as it was approved. Look at it there.")


def _keeping_the_phone(action: Action, order: ShopOrder) -> Action:
    """Keep a phone number that the card does not name, since a source may not be shown it."""
    address = order.sale.address
    if not isinstance(action, ChangeAddress) or not address or action.old.phone or action.new.phone:
        return action
    old, new = (replace(each, phone=address.phone) for each in (action.old, action.new))
    return action.model_copy(update={"old": old, "new": new})


def _plain(address: PostalAddress) -> dict[str, str]:
    parts = asdict(address).items()
    return {name: "".join(filter(str.isalnum, part.casefold())) for name, part in parts}


def _objection(action: Action, order: ShopOrder) -> str | None:
    """Say why the action no longer fits the order."""
    sale = order.sale
    if not isinstance(action, Refund) and order.is_cancelled:
        return "The order is cancelled already."
    if not isinstance(action, Refund) and sale.is_being_fulfilled:
        return "The order has been shipped, or is being fulfilled."
    if isinstance(action, ChangeAddress):
        return None if sale.address == action.old else "The order's address has changed."
    if sale.refundable != action.refundable:
        return "What is paid and not yet refunded has changed."
    if sale.is_paid_offline and (isinstance(action, Refund) or action.refunds):
        return "The order was not paid through a gateway that can refund. Pay it back by hand."
    left = {item.key: item.quantity for item in sale.items}
    if isinstance(action, Refund) and any(x.quantity > left.get(x.key, 0) for x in action.items):
        return "An item has been refunded or removed."
    return None
