"""The text of a new `sayso.yaml`."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

SCHEMA_FILE = "sayso.schema.json"

_HEAD = f"""\
# yaml-language-server: $schema=./{SCHEMA_FILE}
#
# After a change, run `sayso doctor` and restart Sayso. `sayso schema --markdown` lists every key.
# Paths start at this file's folder. Secrets stand in .env, beside it.
"""
_ABOVE = {
    "reviewers": "The people who decide. Add a colleague as `sam: {}`.",
    "mailboxes": "Sayso reads mail that comes after its first start. It changes no flag or folder.",
    "records": "Where orders are looked up. Sayso notices changes, and reads only these columns.",
    "desks": "Answers status questions from the records. All other mail stops for a person.",
    "telegram": "Cards come to each reviewer who has opened a link from `sayso enrol`.",
    "working_hours": "Outside these hours no chat pings, and the desk's replies wait for a card.",
    "model": "It gets the subject and the sender's own words of each mail that is not ignored.",
    "server": "The pages and the API. They speak plain HTTP, so keep them on this machine.",
}
_BESIDE = {
    "smtp": "TLS is always used: smtp:// means STARTTLS",
    "ca_file": "trusted in place of the system's certificates",
    "from_name": "what recipients see",
    "signature": 'added to each reply; for several lines write "one\\ntwo"',
    "id": "the number that customers cite",
    "status": "what a reply reports",
    "contacts": "who may ask about a record",
    "date": "orders a customer's records",
    "cancelled": "a date here makes the status `cancelled`",
    "payment": "a refund here shows in the status",
    "line_items": "rows with one id are one record",
    "classifier": "`local` keeps all mail on this machine",
    "time_zone": "also that of the daily digest",
}
_BELOW = {
    "desks": """\
    # manual_statuses: [cancelled, refunded]  # always stop for a person
    # status_wording: {unfulfilled: {en: being packed}}  # your own words for a status""",
    "working_hours": "  # closed_on: [2030-12-25]",
    "server": "  # public_url: https://sayso.shop.example  # behind an HTTPS proxy, for links",
}
_PLAIN = re.compile(r"[\w$/][\w${}@./:+ -]*(?<![ :])")


def commented(sections: Mapping[str, Any]) -> str:
    parts = [_HEAD]
    for name, comment in _ABOVE.items():
        if name in sections:
            lines = [f"# {comment}", *_lines({name: sections[name]}, ""), _BELOW.get(name)]
            parts.append("".join(f"{line}\n" for line in lines if line))
    return "\n".join(parts)


def _lines(values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in values.items():
        if value and isinstance(value, dict):
            yield f"{indent}{_scalar(key)}:"
            yield from _lines(value, f"{indent}  ")
        else:
            comment = f"  # {_BESIDE[key]}" if key in _BESIDE and value else ""
            yield f"{indent}{_scalar(key)}: {_scalar(value)}{comment}"


def _scalar(value: object) -> str:
    """On one line. Text has quotes unless it reads as the same text without them."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _PLAIN.fullmatch(value) and _reads_as_itself(value):
        return value
    return yaml.safe_dump(
        value, default_style='"', default_flow_style=True, allow_unicode=True, width=sys.maxsize
    ).strip()


def _reads_as_itself(text: str) -> bool:
    try:
        return bool(yaml.safe_load(text) == text)
    except (yaml.YAMLError, ValueError):  # The latter for a date that does not exist.
        return False
