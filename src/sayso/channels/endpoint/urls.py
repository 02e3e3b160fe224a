"""The parameters of an endpoint's URL, as in `https://shop.example/orders/{id}/refund`."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from sayso.config.section import VARIABLE
from sayso.gate.refusal import malformed
from sayso.text import visible

MAX_VALUE = 500

_PLACE = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]{0,63})\}")
# Encoding is not enough for these in a path: many servers decode it before they route it.
_LEAVES_ITS_SEGMENT = re.compile(r"[/\\]|^[. ]+(;|$)")


def names_in(written: str) -> tuple[str, ...]:
    """List the parameters of a URL as the config has it, where `${NAME}` is none."""
    return tuple(dict.fromkeys(_PLACE.findall(VARIABLE.sub("", written))))


def with_places(url: str, names: tuple[str, ...]) -> str:
    """Put back the braces that normalising a URL has encoded."""
    for name in names:
        url = url.replace(f"%7B{name}%7D", f"{{{name}}}")
    return url


def filled(url: str, values: Mapping[str, str]) -> str:
    """Put each value in its place, with all but letters, digits and `-._~` encoded."""
    encoded = {name: quote(value, safe="") for name, value in values.items()}
    return _PLACE.sub(lambda place: encoded.get(place[1], place[0]), url)


def check(url: str, names: tuple[str, ...], values: Mapping[str, str]) -> None:
    """Raise Refusal unless there is one value for each parameter, which stays in its place."""
    takes = f"This endpoint takes these parameters: {', '.join(names) or 'none'}."
    if values.keys() - names:
        raise malformed("details.parameters", "unknown_field", "A parameter is unknown.", takes)
    for name in names:
        field, value = f"details.parameters.{name}", values.get(name)
        if not value:
            raise malformed(field, "required_field_missing", f"{name} is missing.", takes)
        if len(value) > MAX_VALUE or visible(value) != value or re.search(r"[\n\t]", value):
            fix = f"Write up to {MAX_VALUE} visible characters, on one line."
            raise malformed(field, "invalid_value", f"{name} does not fit in a URL.", fix)
        if f"{{{name}}}" in url.partition("?")[0] and _LEAVES_ITS_SEGMENT.search(value):
            problem = f"{name} could lead to another address."
            fix = "Write it with no slash, and not as dots alone."
            raise malformed(field, "invalid_value", problem, fix)
