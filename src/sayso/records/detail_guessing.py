"""Guesses which columns of a table hold an order's details.

A wrong column would be a wrong fact in a customer's mail. So a column is taken only if every word
of its header belongs to the detail, and its cells fit too. "Total" is the total and "Total tax" is
not, without a list of all that it might be instead.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sayso.config.records import DETAIL_KEYS
from sayso.desk.stages import Stage, stage_in
from sayso.desk.statuses import sense_of
from sayso.records.column_guessing import Column, Sheet
from sayso.records.header_words import has_form, says
from sayso.records.rows import dates
from sayso.records.rows.cancellations import says_no
from sayso.records.rows.cells import Unreadable, is_link
from sayso.records.rows.currencies import currency_of, split_amount
from sayso.records.rows.items import read_items
from sayso.records.rows.layout import column_key
from sayso.records.rows.parcels import read_parcels
from sayso.text import unaccented

_MOST = 0.8  # Of a column's entries. The others count as slips.
_CARRIERS = re.compile(
    r"\b(dhl|dpd|gls|ups|usps|fedex|tnt|hermes|evri|yodel|parcelforce|royal.?mail|inpost|postnl"
    r"|bpost|(deutsche|an|canada|australia|swiss).post|la.poste|colissimo|chronopost|mondial.relay"
    r"|correos|seur|mrw|nacex|poste.italiane|brt|sda|ctt|correios|purolator)\b"
)


def _is_amount(cell: str) -> bool:
    is_number = re.fullmatch(r"[-−]? ?\d[\d.,'’ ]*", split_amount(cell)[0])
    return bool(is_number) and not re.fullmatch(r"\d+\.\d\d?\.\d+", cell)


def _is_written_date(cell: str) -> bool:
    """Tell whether a cell is a date that cannot be an amount, as a count of days could."""
    return dates.is_date(cell) and not _is_amount(cell)


def _is_item(cell: str) -> bool:
    is_code = re.fullmatch(r"[A-Z\d_-]*\d[A-Z\d_-]*", cell)
    return not (is_code or is_link(cell) or _is_amount(cell)) and bool(read_items(cell))


def _is_number(cell: str) -> bool:
    return bool(read_parcels([(None, cell, None)]))


def _is_long_number(cell: str) -> bool:
    """Tell whether a number is too long to be the shop's own count of its shipments."""
    return _is_number(cell) and sum(map(str.isdigit, cell)) >= 9


def _is_link(cell: str) -> bool:
    return bool(read_parcels([(None, None, cell)]))


def _is_name(cell: str) -> bool:
    return bool(read_parcels([(cell, None, None)])) and not _is_amount(cell)


def _is_known_carrier(cell: str) -> bool:
    return bool(_CARRIERS.search(unaccented(cell)))


def _is_invoice(cell: str) -> bool:
    return is_link(cell) or cell.lower().endswith(".pdf")


def _is_whole_address(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and len(cell.split()) > 3


@dataclass(frozen=True)
class _Rule:
    """One way in which tables name a detail."""

    key: str
    form: str  # Of the header.
    fits: Callable[[str], object]  # An entry.
    needs_entries: bool = False  # The header alone is too vague.
    share: float = _MOST


# Of one key's rules, the surest comes first.
_RULES = (
    _Rule("shipped_on", "shipped|shipping day, actual", dates.is_date),
    _Rule("shipped_on", "shipped,", dates.is_date, needs_entries=True),
    _Rule("estimated_on", "expected delivery, day", dates.is_date),
    _Rule("estimated_on", "eta, day delivery", dates.is_date),
    _Rule("estimated_on", "expected decision, day", dates.is_date),
    _Rule("delivered_on", "delivered day, actual", dates.is_date),
    _Rule("delivered_on", "delivery actual, day", dates.is_date),
    _Rule("delivered_on", "delivered,", dates.is_date, needs_entries=True),
    _Rule("delivered_on", "delivery day,", dates.is_date),
    _Rule("cancelled_on", "cancelled day,", dates.is_date),
    _Rule("cancelled_on", "cancelled,", _is_written_date, needs_entries=True),
    _Rule("refunded_on", "refunded day, actual", dates.is_date),
    _Rule("refunded_on", "refunded, actual", _is_written_date, needs_entries=True),
    _Rule("tracking_url", "tracking|parcel link, and parcel shipping carrier", _is_link),
    _Rule("tracking_url", "tracking, and parcel number", _is_link, needs_entries=True, share=1),
    _Rule("tracking_number", "tracking, number and parcel shipping carrier", _is_number),
    _Rule("tracking_number", "parcel|shipping number,", _is_long_number, needs_entries=True),
    _Rule("carrier", "carrier, name shipping delivery tracking parcel provider company", _is_name),
    _Rule("carrier", "shipping|shipped|delivery|tracking provider, name", _is_name),
    _Rule("carrier", "shipping|delivery|tracking company,", _is_known_carrier, needs_entries=True),
    # A shipping method may as well be "Standard" or "Pickup".
    _Rule(
        "carrier", "carrier|shipping|shipped|delivery, method number", _is_known_carrier, True, 1
    ),
    _Rule("items", "item name, ordered", _is_item),
    _Rule("items", "item, ordered", _is_item, needs_entries=True),
    # Whatever their cells, since without them each item would count once.
    _Rule("quantity", "quantity, item ordered", bool),
    _Rule("quantity", "quantity less refunded,", bool),
    _Rule("item_status", "item status, shipping", sense_of),
    _Rule("total", "total gross, amount value price tax paid", _is_amount),
    _Rule("total", "total, amount value price paid", _is_amount),
    _Rule("total", "amount|value, gross paid invoice", _is_amount, needs_entries=True),
    _Rule("refunded", "refunded|returned amount|total|value,", _is_amount),
    # A 1 may stand for "yes".
    _Rule("refunded", "refunded,", lambda cell: cell != "1" and _is_amount(cell), True),
    _Rule("currency", "currency, number", currency_of),
    _Rule("invoice", "invoice link|file,", _is_invoice),
    _Rule("invoice", "invoice,", _is_invoice, needs_entries=True),
    _Rule("address", "shipping|delivery recipient,", _is_whole_address, needs_entries=True),
)
# A column with such a word and such entries may hold the detail, so it is named as left out.
_HINTS: dict[str, tuple[str, Callable[[str], object]]] = {
    "shipped_on": ("shipped|shipping", _is_written_date),
    "delivered_on": ("delivered|delivery", _is_written_date),
    "tracking_number": ("tracking", _is_number),
    "carrier": ("carrier", _is_name),
    "items": ("item", _is_item),
    "total": ("total", _is_amount),
    "refunded": ("refunded", _is_amount),
    "address": ("street", _is_whole_address),
}
_STREET = "street|house, number"
_BELOW_THE_STREET = (
    "postcode, street number",
    "city, street postcode",
    "region, street number",
    "country, street number",
)
_OF_A_DELIVERY = "shipping|delivery|recipient "
_OF_GOODS = {"tracking_number", "tracking_url", "carrier", "items", "address"}


@dataclass(frozen=True)
class Guess:
    """Columns by their key under `columns`."""

    columns: dict[str, list[Column]]
    doubtful: dict[str, Column]  # Left out, although nothing else was found for the key.


def guess_details(sheet: Sheet, parts: Mapping[str, Column]) -> Guess:
    """Find the details among the columns that are none of the record's `parts`, such as its id."""
    return _Guesser(sheet, parts).guess()


class _Guesser:
    def __init__(self, sheet: Sheet, parts: Mapping[str, Column]) -> None:
        self._parts = parts
        counts = Counter(column_key(each.name) for each in sheet.columns)
        named_once = (each for each in sheet.columns if counts[column_key(each.name)] == 1)
        self._free = [each for each in named_once if each not in parts.values()]
        self._found: dict[str, list[Column]] = {}
        if "status" in parts and parts["status"].marks_dispatch:
            self._found["shipped_on"] = [parts["status"]]
        self._doubtful: dict[str, Column] = {}

    def guess(self) -> Guess:
        for rule in _RULES:
            if rule.key not in self._found and rule.key not in self._doubtful:
                self._apply(rule)
        self._find_address()
        self._drop_what_lacks_support()
        for key, (groups, fits) in _HINTS.items():
            hinted = (c for c in self._free if says(c.name, groups) and _share(c, fits) >= 0.5)
            if key not in self._found and (column := next(hinted, None)):
                self._doubtful.setdefault(key, column)
        return Guess(
            {key: self._found[key] for key in DETAIL_KEYS if key in self._found},
            {key: self._doubtful[key] for key in DETAIL_KEYS if key in self._doubtful},
        )

    def _apply(self, rule: _Rule) -> None:
        def fits(column: Column) -> bool:
            if not _entries(column):
                return not rule.needs_entries
            return _share(column, rule.fits) >= rule.share

        fitting = [each for each in self._free if has_form(each.name, rule.form) and fits(each)]
        if len(fitting) == 1 and self._is_borne_out(rule.key, fitting[0]):
            self._take(rule.key, fitting)
        elif fitting:
            self._doubtful[rule.key] = fitting[0]

    def _take(self, key: str, columns: list[Column]) -> None:
        self._found[key] = columns
        self._free = [each for each in self._free if each not in columns]

    def _is_borne_out(self, key: str, column: Column) -> bool:
        """Tell whether the rows bear out a header that could mean two things."""
        if key in ("shipped_on", "delivered_on") and says(column.name, "shipped|delivered|actual"):
            return True
        if key == "shipped_on":
            return self._is_past(column) and not self._is_filled_in_advance(column)
        if key == "delivered_on":  # A "Delivery date" is as often the day that is planned.
            return self._is_past(column) and self._is_filled_on_delivery(column)
        if key in ("total", "refunded"):
            return self._is_of_the_order(column)
        return True

    def _is_past(self, column: Column) -> bool:
        tomorrow = datetime.now(UTC).date() + timedelta(days=1)  # It is today in some time zones.
        return all(day <= tomorrow for day in _days_in(column) if day)

    def _is_filled_in_advance(self, column: Column) -> bool:
        """Tell whether every order has an entry, although some have not left."""
        statuses = self._parts["status"].filled if "status" in self._parts else ()
        return Stage.NOT_SHIPPED in map(stage_in, statuses) and not any(map(says_no, column.cells))

    def _is_filled_on_delivery(self, column: Column) -> bool:
        """Tell whether the orders with an entry have arrived, or the last to leave has none."""
        has_entry = [not says_no(cell) for cell in column.cells]
        if "estimated_on" in self._found or not any(has_entry):
            return "estimated_on" in self._found
        statuses = self._parts["status"].cells if "status" in self._parts else ()
        theirs = {each for each, has in zip(statuses, has_entry, strict=False) if each and has}
        stages = set(map(stage_in, theirs))
        if Stage.DELIVERED in stages and not stages & {Stage.NOT_SHIPPED, Stage.SHIPPED}:
            return True
        left_on = _days_in(self._found["shipped_on"][0]) if "shipped_on" in self._found else []
        rows = sorted((day, has) for day, has in zip(left_on, has_entry, strict=False) if day)
        return sum(has for _, has in rows) == sum(has_entry) and not rows[-1][1]

    def _is_of_the_order(self, column: Column) -> bool:
        """Tell whether an order's rows agree on an amount. If not, it is of the row's item."""
        amounts: dict[str, set[str]] = defaultdict(set)
        ids = self._parts["id"].cells if "id" in self._parts else ()
        for order, amount in zip(ids, column.cells, strict=False):
            if order and not says_no(amount):
                amounts[order].add(amount)
        return all(len(each) == 1 for each in amounts.values())

    def _find_address(self) -> None:
        def named(form: str) -> list[Column]:
            found = (each for each in self._free if has_form(each.name, form))
            # "Estado del envío" is a status, and "Ship State" is not.
            return [x for x in found if not x.share_of_addresses and _share(x, sense_of) < 0.5]

        streets = named(_OF_A_DELIVERY + _STREET)
        others = [named(_OF_A_DELIVERY + form) for form in _BELOW_THE_STREET]
        # A bare "Address" may be a building site's, unless the table is about shipping.
        if not streets and (any(others) or self._is_about_goods()):
            streets = named(_STREET)
            others = [x or named(form) for x, form in zip(others, _BELOW_THE_STREET, strict=True)]
        if any(says(each.name, "street") for each in streets):
            postcode, city, region, country = (each[:1] for each in others)
            streets.sort(key=lambda each: (says(each.name, "house"), re.findall(r"\d", each.name)))
            in_the_tables_order = sorted(postcode + city, key=self._free.index)
            self._take("address", [*streets, *in_the_tables_order, *region, *country])

    def _drop_what_lacks_support(self) -> None:
        found = self._found
        # Beside a list of items, a quantity is their sum.
        if "items" not in found or _lists_items(found["items"][0]):
            found.pop("quantity", None)
            found.pop("item_status", None)
        if not found.keys() & {"total", "refunded"}:
            found.pop("currency", None)
        # At an office, "Sent on" is the day on which a form came in.
        is_vague = "shipped_on" in found and says(found["shipped_on"][0].name, "sent")
        if is_vague and not self._is_about_goods():
            self._doubtful["shipped_on"] = found.pop("shipped_on")[0]

    def _is_about_goods(self) -> bool:
        statuses = set(self._parts["status"].filled) if "status" in self._parts else set()
        shipping = {"not shipped yet", "partly shipped", "shipped", "in transit", "delivered"}
        return bool(self._found.keys() & _OF_GOODS or shipping & set(map(sense_of, statuses)))


def _entries(column: Column) -> list[str]:
    return [cell for cell in column.filled if not says_no(cell)]


def _share(column: Column, fits: Callable[[str], object]) -> float:
    fitting, entries = 0, _entries(column)
    for cell in entries:
        with suppress(Unreadable):
            fitting += bool(fits(cell))
    return fitting / max(len(entries), 1)


def _days_in(column: Column) -> list[date | None]:
    """Read each cell's day. Of two readings it takes one, which will do for comparing them."""
    order = dates.order_shown_by(column.filled) or "day_first"
    return [dates.read_date(cell, order, is_declared=True) for cell in column.cells]


def _lists_items(column: Column) -> bool:
    def is_list(cell: str) -> bool:
        return [each.name for each in read_items(cell)] != [cell]

    return not says(column.name, "name") and _share(column, is_list) > 0
