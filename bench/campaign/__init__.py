"""The crash campaign: real processes under load and faults, judged by the customers' inboxes.

Run it as root from the checkout: `uv run python -m bench.campaign`. See bench/README.md.
"""


class CannotRun(Exception):
    """The campaign itself cannot go on, which says nothing about the promises."""
