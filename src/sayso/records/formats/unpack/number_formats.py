"""The number formats that change what a number says: 00000, "SO-"0000 and 0%."""

import re
from collections.abc import Callable
from functools import partial

Formatter = Callable[[object], object]  # From a cell's value to what its owner sees.

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]$]*\]|\[\$([^\]-]*)[^\]]*\]|(.)')
_PERCENT = re.compile(r"[#,0]+(?:\.(0+))?(?:\\? )?%")
_DIGIT = None


def formatter_of(code: str) -> Formatter | None:
    """None for a format that leaves the number as it is, or only rounds or groups it."""
    code = code.partition(";")[0]
    if percent := _PERCENT.fullmatch(code):
        return partial(_as_percent, len(percent[1] or ""))
    parts: list[str | None] = []
    for quoted, escaped, currency, bare in _TOKEN.findall(code):
        if bare and bare not in "0#-/ ()+:":
            return None
        parts += [_DIGIT] if bare in ("0", "#") else [quoted + escaped + currency + bare]
    zeros = sum(bare == "0" for *_, bare in _TOKEN.findall(code))
    has_text = "".join(filter(None, parts)).strip()
    return partial(_filled, parts, zeros) if _DIGIT in parts and (zeros > 1 or has_text) else None


def _as_percent(decimals: int, value: object) -> object:
    return f"{value:.{decimals}%}" if isinstance(value, float) else value


def _filled(parts: list[str | None], zeros: int, value: object) -> object:
    if not (isinstance(value, float) and value.is_integer() and 0 <= value < 1e15):
        return value
    digits, first = list(str(int(value)).zfill(zeros)), parts.index(_DIGIT)
    shown = []
    for place, part in reversed(list(enumerate(parts))):
        if place == first:  # It takes all the digits that are left.
            shown.append("".join(digits))
        elif part is _DIGIT:
            shown.append(digits.pop() if digits else "")
        else:
            shown.append(part)
    return "".join(reversed(shown))
