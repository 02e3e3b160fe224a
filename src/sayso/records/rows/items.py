"""Reads what was ordered, from one row for each item or from a list in one cell."""

import re

from sayso.desk.record import Item
from sayso.desk.stages import Stage, stage_in
from sayso.records.rows.cancellations import says_no
from sayso.records.rows.cells import Cell, Unreadable, lines_of, text_of

_LONGEST_NAME = 300

_PIECES = r"(?:pcs?|stk|stück|st|pz|uds?|un|stuks?)\b\.?"
# A size is no quantity: "30 x 40 cm print", "Frame 30 x 40".
_BEFORE = rf"(\d{{1,5}}) ?(?:[x×*](?! ?\d+(?: ?(?:[cm]m|in|x)\b|\"|$))(?:(?<=[×*]) ?| )|{_PIECES} )"
_AFTER = r"(?:(?<!\d) [x×*] ?|(?<=\d) [x×](?=\d\b)| ?\((?:[x×]|qty:?|quantity:?) ?)(\d{1,5})\)?"
_COUNT_FIRST = re.compile(rf"{_BEFORE}(.+)", re.IGNORECASE)
_COUNT_LAST = re.compile(rf"(.+?){_AFTER}", re.IGNORECASE)
_BETWEEN = re.compile(r";|\|")
# A name may have a comma too, so there a comma parts items only beside a quantity.
_BEFORE_A_COUNT = re.compile(r"(?:,| [+/&]) ?(?=\d{1,5} ?[x×*] ?[^\W\d])", re.IGNORECASE)
_AFTER_A_COUNT = re.compile(rf"({_AFTER})(?:,| [+/&]) ", re.IGNORECASE)

# WooCommerce's export plug-ins write "name:Mug|quantity:2", BigCommerce "Product Qty: 2, ...".
_LABELLED_NAME = re.compile(r"(?:^|[|;])name:([^|]+)|Product Name: (.+?)(?=, Product \w+|\||$)")
_LABELLED_COUNT = re.compile(r"(?:(?:^|[|;])quantity:|Product Qty: )(\d{1,5})")

_HAS_LEFT = {Stage.NOT_SHIPPED: False, Stage.SHIPPED: True, Stage.DELIVERED: True}


def read_item(name: Cell, quantity: Cell, status: Cell) -> list[Item]:
    """Read the item of a row that has one, unless none of it is left. Raises Unreadable."""
    if not (text := text_of(name)):
        return []
    count = re.fullmatch(r"(\d{1,6})(?:[.,]0{1,2})?", text_of(quantity) or "1")
    if count is None:
        raise Unreadable("has a quantity that is no whole number")
    return [_item(text, count[1], status)] if int(count[1]) else []


def read_items(cell: Cell, status: Cell = None) -> list[Item]:
    """Read a list such as "2 x Mug; Bowl" or "Mug x2, Bowl x1". Raises Unreadable."""
    lines = [line for line in lines_of(cell) if not says_no(line)]
    counted = [each for line in lines for each in _labelled(line) or map(_counted, _entries(line))]
    return [_item(name, count, status) for name, count in counted if int(count)]


def split_by_shipping(name: str, quantity: int, shipped: int | None) -> list[Item]:
    """Make the items of a shop's line: those that have left, and those that have not."""
    counts: dict[bool | None, int] = {None: quantity}
    if shipped is not None:
        counts = {True: min(shipped, quantity), False: quantity - max(shipped, 0)}
    return [Item(text_of(name), count, state) for state, count in counts.items() if count > 0]


def _labelled(line: str) -> list[tuple[str, str]]:
    names = [one or other for one, other in _LABELLED_NAME.findall(line)]
    counts = _LABELLED_COUNT.findall(line)
    if len(names) != len(counts):
        raise Unreadable("does not give each item a name and a quantity")
    return list(zip(names, counts, strict=True))


def _entries(line: str) -> list[str]:
    if _COUNT_FIRST.match(line):
        line = _BEFORE_A_COUNT.sub(";", line)
    else:
        line = _AFTER_A_COUNT.sub(r"\1;", line)
    return list(filter(None, map(str.strip, _BETWEEN.split(line))))


def _counted(entry: str) -> tuple[str, str]:
    if match := _COUNT_FIRST.fullmatch(entry):
        return match[2], match[1]
    match = _COUNT_LAST.fullmatch(entry[: _LONGEST_NAME + 20])
    return (match[1], match[2]) if match else (entry, "1")


def _item(name: str, count: str, status: Cell) -> Item:
    # Shopware lists its products' keys.
    is_key = re.fullmatch("[0-9a-f-]{32,36}", name) or not any(map(str.isalpha, name))
    if is_key or len(name) > _LONGEST_NAME:
        raise Unreadable("has something else in place of an item's name")
    return Item(name.strip(), int(count), _HAS_LEFT.get(stage_in(text_of(status))))
