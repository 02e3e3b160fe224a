"""Guesses which columns of a table hold an order's details.

A wrong column would be a wrong fact in a customer's mail. So a column is taken only if every word
of its header belongs to the detail, and its cells fit too. "Total" is the total, and "Total tax"
is not, without a list of all that it might be instead.
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache, lru_cache
from importlib.resources import files

from sayso.config.records import DETAIL_KEYS
from sayso.records.column_guessing import Column, Sheet
from sayso.records.rows import dates
from sayso.records.rows.cancellations import says_no
from sayso.records.rows.cells import Unreadable, is_link
from sayso.records.rows.currencies import currency_of, split_amount, split_header
from sayso.records.rows.items import read_items
from sayso.records.rows.layout import column_key
from sayso.records.rows.parcels import read_parcels
from sayso.text import unaccented

# The headers of each detail, the surest first, in the groups of header_words.toml. A header has a
# word of each group before the comma, and any others are of the groups behind it.
_HEADERS = {
    "shipped_on": ("shipped, day actual", "shipping day, actual"),
    "delivered_on": ("delivered, day actual", "delivery actual, day", "delivery day,"),
    "estimated_on": ("expected delivery, day", "eta, day delivery"),
    "cancelled_on": ("cancelled, day",),
    "refunded_on": ("refunded, day",),
    "tracking_url": ("tracking, link and parcel shipping carrier number",),
    "tracking_number": ("tracking, number and parcel shipping carrier", "parcel number,"),
    "carrier": (
        "carrier, name shipping delivery tracking parcel company",
        "shipping|shipped|delivery|tracking company, name",
        "carrier|shipping|shipped|delivery, method number",
    ),
    "items": ("item name, ordered", "item, ordered"),
    "quantity": ("quantity, item ordered",),
    "item_status": ("item status, shipping",),
    "total": (
        "total gross, amount value tax paid",
        "total, amount value paid",
        "amount, gross paid invoice",
        "value,",
    ),
    "refunded": ("refunded amount|total|value,", "refunded,"),
    "currency": ("currency, number",),
    "invoice": ("invoice, link file",),
}
_ADDRESS_PARTS = {
    "street": "street|house, number",
    "postcode": "postcode, street number",
    "city": "city, street postcode",
    "region": "region, street number",
    "country": "country, street number",
}
_OF_A_DELIVERY = "shipping|delivery|recipient"
# A column with no entry yet must say by its header what it is for.
_TELLS_WHEN_EMPTY = {
    "tracking_url": "link",
    "refunded": "amount|total|value",
    "invoice": "link|file",
}
# A column with such a word and such cells may be the detail, so it is named as left out.
_HINTS = {
    "shipped_on": "shipped|shipping",
    "delivered_on": "delivered|delivery",
    "refunded": "refunded",
    "tracking_number": "tracking",
    "carrier": "carrier",
    "items": "item",
    "total": "total",
}

_CARRIERS = re.compile(
    r"\b(dhl|dpd|gls|ups|usps|fedex|tnt|hermes|evri|yodel|parcelforce|royal.?mail|inpost|postnl"
    r"|bpost|(deutsche|an|canada|australia|swiss).post|la.poste|colissimo|chronopost|mondial.relay"
    r"|correos|seur|mrw|nacex|poste.italiane|brt|sda|ctt|correios|purolator)\b"
)
_IS_OVER = re.compile(
    r"^(wc.)?(delivered|complete|closed|return|refund|zugestellt|geliefert|abgeschlossen|retour"
    r"|erstattet|livree?\b|termine|rembours|entregad|completad|devuelt|reembols|consegnat|completat"
    r"|reso|rimbors|entregue|concluid|devolvid|bezorgd|(af)?geleverd|afgerond|terugbetaald)"
)
_MOST = 0.8  # Of a column's cells. The others count as slips.


@dataclass
class Guess:
    columns: dict[str, list[Column]] = field(default_factory=dict)  # By the key of `columns`.
    doubtful: dict[str, Column] = field(default_factory=dict)  # Left out, for a key without any.


def guess_details(sheet: Sheet, parts: Mapping[str, Column], today: date) -> Guess:
    """Find the details among the columns that are not `parts` of the record already."""
    counts = Counter(column_key(each.name) for each in sheet.columns)
    free = [c for c in sheet.columns if counts[column_key(c.name)] == 1 and c not in parts.values()]
    guess = Guess()
    for key, headers in _HEADERS.items():
        for rank, header in enumerate(headers):
            fitting = [c for c in free if _is(header, c) and _holds(key, c, rank)]
            if len(fitting) == 1 and _is_sure(key, fitting[0], parts, today):
                guess.columns[key] = fitting
                free.remove(fitting[0])
            elif fitting:
                guess.doubtful[key] = fitting[0]
            if fitting:
                break
    _settle_items(guess, free)
    _find_address(guess, free)
    if not guess.columns.keys() & {"total", "refunded"}:
        guess.columns.pop("currency", None)
    for key in _HINTS.keys() - guess.columns.keys() - guess.doubtful.keys():
        hinted = (c for c in free if c.filled and _says(_HINTS[key], c) and _holds(key, c))
        if column := next(hinted, None):
            guess.doubtful[key] = column
    guess.columns = {key: guess.columns[key] for key in DETAIL_KEYS if key in guess.columns}
    guess.doubtful = {key: guess.doubtful[key] for key in DETAIL_KEYS if key in guess.doubtful}
    return guess


def _holds(key: str, column: Column, rank: int = 0) -> bool:
    """Tell whether a column's cells fit a detail. `rank` is that of the header which it has."""
    cells = [cell for cell in column.filled if not says_no(cell)]
    is_last_resort = 0 < rank == len(_HEADERS[key]) - 1
    if key == "carrier" and is_last_resort:  # A shipping method may be "Standard" or "Pickup".
        return bool(cells) and all(_CARRIERS.search(unaccented(cell)) for cell in cells)
    if key.endswith("_on"):
        # A spreadsheet's count of days is a date, unless it may be an amount.
        is_dated = _says("day|eta|expected", column)
        may_be_digits = is_dated or key != "refunded_on"
        days = [c for c in cells if dates.is_date(c) and (may_be_digits or not _is_amount(c))]
        return len(days) >= _MOST * len(cells) if cells else is_dated
    if not cells:
        is_zero = key == "refunded" and any(map(_is_amount, column.filled))
        return is_zero or key not in _TELLS_WHEN_EMPTY or _says(_TELLS_WHEN_EMPTY[key], column)
    if key == "refunded" and set(cells) == {"1"}:  # For "yes".
        return False
    return sum(_passes(_CELLS[key], cell) for cell in cells) >= _MOST * len(cells)


def _is_sure(key: str, column: Column, parts: Mapping[str, Column], today: date) -> bool:
    """Tell whether the rows bear out a header that could mean two things."""
    if key in ("shipped_on", "delivered_on") and not _says("shipped|delivered|actual", column):
        # A "Delivery date" is as often the day that is planned.
        if any(day > today + timedelta(days=1) for day in _days_in(column)):
            return False
        statuses = _beside(column, parts.get("status"))
        return key == "shipped_on" or (
            bool(statuses) and all(_IS_OVER.search(unaccented(each)) for each in statuses)
        )
    if key in ("total", "refunded") and "id" in parts:  # Or else it is of the row's item.
        amounts = defaultdict(set)
        for order, amount in zip(parts["id"].cells, column.cells, strict=True):
            amounts[order] |= set() if says_no(amount) else {amount}
        return all(len(each) < 2 for order, each in amounts.items() if order)
    return True


def _settle_items(guess: Guess, free: Sequence[Column]) -> None:
    """Keep a quantity and an item's status only beside a column with one item a row."""
    found = guess.columns
    names = found["items"][0].filled if "items" in found else []
    is_list = any(_passes(_is_list, cell) for cell in names)
    # WooCommerce's "Quantity (- Refund)" is what is left of it.
    left = [each for each in free if _is("quantity refunded,", each) and "(-" in each.name]
    if "items" not in found or (is_list and not _says("name", found["items"][0])):
        found.pop("quantity", None)
        found.pop("item_status", None)
    elif "quantity" not in found and left:
        found["quantity"] = left[:1]


def _find_address(guess: Guess, free: Sequence[Column]) -> None:
    def columns_of(part: str, of_a_delivery: bool) -> list[Column]:
        header = f"{_OF_A_DELIVERY} " * of_a_delivery + _ADDRESS_PARTS[part]
        found = [c for c in free if _is(header, c) and not c.share_of_addresses]
        return found if part == "street" else found[:1]

    def is_state_of_order(column: Column) -> bool:  # As "Estado del envío" is.
        return (
            _says("status", column) and not _says("street", column) and column.share_of_progress > 0
        )

    streets = columns_of("street", True)
    others = {part: columns_of(part, True) for part in _ADDRESS_PARTS if part != "street"}
    if not streets:
        # A bare "Address" may be the one on the bill, or a building site's.
        ships = any(others.values()) or guess.columns.keys() & {"shipped_on", "tracking_number"}
        streets = columns_of("street", False)
        if streets and not ships:
            guess.doubtful["address"] = streets[0]
            return
        others = {part: found or columns_of(part, False) for part, found in others.items()}
    others["region"] = [each for each in others["region"] if not is_state_of_order(each)]
    if any(_says("street", each) for each in streets):
        rest = [each for each in free if any(each in found for found in others.values())]
        guess.columns["address"] = streets + sorted(rest, key=_place_in_address)


def _place_in_address(column: Column) -> int:
    """The postcode and the town stay in the table's order, which is its country's."""
    return 2 if _says("country", column) else _says("region", column)


def _is(header: str, column: Column) -> bool:
    """Tell whether a column has a header of this form."""
    needed, _, allowed = header.partition(",")
    known = _words_in("|".join(("filler", *needed.split(), *allowed.split())))
    return known.issuperset(_words_of(column.name)) and all(
        _says(groups, column) for groups in needed.split()
    )


def _says(groups: str, column: Column) -> bool:
    return not _words_in(groups).isdisjoint(_words_of(column.name))


@cache
def _groups() -> dict[str, str]:
    return tomllib.loads((files("sayso.records") / "header_words.toml").read_text(encoding="utf-8"))


@cache
def _words_in(groups: str) -> frozenset[str]:
    return frozenset(word for name in groups.split("|") for word in _groups()[name].split())


@lru_cache(maxsize=1000)
def _words_of(header: str) -> frozenset[str]:
    """Split a header into words. A number is one, unless it counts an address's lines."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[°º]", " ", split_header(header)[0])
    found = re.findall(r"[^\W\d_]+|\d+|#", unaccented(spaced))
    words = frozenset(part for word in found for part in _parts_of(word) or [word])
    is_line = words & _words_in("street") and not words & _words_in("item") - {"line"}
    return words - {"1", "2", "3"} if is_line else words


def _parts_of(word: str) -> list[str]:
    """Split a compound such as `Erstattungsbetrag` into known words, if all of it is."""
    known = _words_in("|".join(_groups()))
    if word in known:
        return [word]
    for cut in range(min(len(word), 25) - 2, 2, -1):
        if word[:cut] in known and len(word) <= 40:
            for rest in (word[cut:], word[cut:].removeprefix("s")):
                if len(rest) > 1 and (parts := _parts_of(rest)):
                    return [word[:cut], *parts]
    return []


def _days_in(column: Column) -> Iterator[date]:
    order = dates.order_shown_by(column.filled)
    for cell in column.filled:
        with suppress(dates.UnclearDate):
            if day := dates.read_date(cell, order, is_declared=True):
                yield day


def _beside(column: Column, other: Column | None) -> list[str]:
    """List the filled cells of the other column, in the rows in which this one has an entry."""
    pairs = zip(column.cells, other.cells, strict=True) if other else ()
    return [theirs for own, theirs in pairs if theirs and not says_no(own)]


def _passes(test: Callable[[str], object], cell: str) -> bool:
    try:
        return bool(test(cell))
    except Unreadable:
        return False


def _is_amount(cell: str) -> bool:
    is_number = re.fullmatch(r"[-−]? ?\d[\d.,'’ ]*", split_amount(cell)[0])
    return bool(is_number) and not re.fullmatch(r"\d+\.\d\d?\.\d+", cell)


def _is_list(cell: str) -> bool:
    return [each.name for each in read_items(cell)] != [cell]


def _names_items(cell: str) -> bool:
    is_code = re.fullmatch(r"[A-Z\d_-]*\d[A-Z\d_-]*", cell)
    return not (is_code or is_link(cell) or _is_amount(cell)) and bool(read_items(cell))


_CELLS: dict[str, Callable[[str], object]] = {
    "tracking_url": lambda cell: read_parcels([(None, None, cell)]),
    "tracking_number": lambda cell: read_parcels([(None, cell, None)]),
    "carrier": lambda cell: read_parcels([(cell, None, None)]) and not _is_amount(cell),
    "items": _names_items,
    "quantity": re.compile(r"\d{1,6}([.,]0+)?").fullmatch,
    "item_status": lambda cell: not any(map(str.isdigit, cell)),
    "total": _is_amount,
    "refunded": _is_amount,
    "currency": currency_of,
    "invoice": lambda cell: is_link(cell) or cell.lower().endswith(".pdf"),
}
