"""The text of a query: that it is one SELECT, and where its parameter stands."""

import re

MAX_LENGTH = 20_000

_PART = re.compile(
    r"""(?P<quoted>'[^']*'|"[^"]*"|`[^`]*`)
      |(?P<comment>--[^\n]*|/\*.*?\*/)
      |(?<![:\w]):(?P<parameter>[A-Za-z_]\w*)""",
    re.VERBOSE | re.DOTALL,
)


def one_select(query: str, *parameters: str) -> str:
    """The query without comments, which MySQL may run. Raises ValueError for any other text."""
    if len(query) > MAX_LENGTH:
        raise ValueError(f"a query may have up to {MAX_LENGTH:,} characters. Put it in a view")
    query = _PART.sub(lambda part: " " if part["comment"] else part[0], query).strip("; \t\r\n")
    bare = _PART.sub(" ", query)
    # MariaDB has single statements that lift the read-only mode, and INTO writes files.
    if not re.match(r"[\s(]*(select|with)\b", bare, re.I) or re.search(r";|\binto\b", bare, re.I):
        raise ValueError("write one SELECT, without INTO")
    if {part["parameter"] for part in _PART.finditer(query)} - {None} != set(parameters):
        need = f":{parameters[0]}, outside quotes, and no other" if parameters else "no"
        raise ValueError(f"this query takes {need} parameter")
    return query


def in_percent_style(query: str) -> str:
    """As psycopg and PyMySQL want it."""
    return _PART.sub(
        lambda part: f"%({part['parameter']})s" if part["parameter"] else part[0],
        query.replace("%", "%%"),
    )
