"""Compiles a schema's regular expressions with `regex`, whose matching can be given a timeout."""

import regex

MAX_SIZE = 50_000  # With the repeats written out, as compiling does.

_TOKEN = regex.compile(
    r"""\{ (?P<count>\d+) (?:,\d*)? \}
    | \\.
    | \[ \^? \]? (?: \[:[^\]]*:\] | \\. | [^\]] )*+ \]
    | .""",
    regex.VERBOSE | regex.DOTALL,
)
# Comments and other syntaxes, which no JSON schema has, would hide a repeat from `_size`.
_OTHER_SYNTAX = regex.compile(r"\(\?(#|[A-Za-z0-9-]*[xV])")
_FINAL_DOLLAR = regex.compile(r"(?<!\\)\$\Z")


def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern. Raises ValueError if it is none, or would take too much memory."""
    if _OTHER_SYNTAX.search(pattern) or _size(pattern) > MAX_SIZE:
        raise ValueError(f"the pattern {pattern[:100]!r} is too complex")
    try:
        # Python's $ would also match before a final line break.
        return regex.compile(_FINAL_DOLLAR.sub(r"\\Z", pattern))
    except (regex.error, RecursionError):
        raise ValueError(f"{pattern[:100]!r} is no regular expression") from None


def _size(pattern: str) -> int:
    """Count the parts of a pattern, in which `(ab){100}` has two hundred."""
    size, last, group_starts = 0, 0, []
    for token in _TOKEN.finditer(pattern):
        if token["count"]:
            size += last * int(token["count"].lstrip("0")[:9] or 0)
        elif token[0] == "(":
            group_starts.append(size)
        elif token[0] == ")" and group_starts:
            last = size - group_starts.pop()
        else:
            size, last = size + 1, 1
        if size > MAX_SIZE:
            break
    return size
