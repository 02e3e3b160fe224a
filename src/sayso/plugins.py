"""Finds mailboxes, channels and record sources by their `kind`, through entry points."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

from sayso.errors import SaysoError

MAILBOXES = "sayso.mailboxes"
CHANNELS = "sayso.channels"
RECORDS = "sayso.records"


@cache
def kinds(group: str) -> dict[str, str]:
    """The installed kinds of an entry-point group, each with the name of its module."""
    return {entry.name: entry.module for entry in entry_points(group=group)}


def load(group: str, kind: str, part: str | None = None) -> ModuleType:
    """Import a kind's module, or one part of it, so that reading never imports sending."""
    module = kinds(group)[kind]
    name = f"{module}.{part}" if part else module
    try:
        return import_module(name)
    except ImportError as error:
        fix = "Install its package again, with all that it needs."
        raise SaysoError(
            f"The kind '{kind}' cannot be loaded from {name}: {error}. {fix}"
        ) from None
