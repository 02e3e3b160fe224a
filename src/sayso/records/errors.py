"""The ways in which a source is unavailable that its callers treat differently."""

from sayso.desk.record import SourceUnavailable


class Transient(SourceUnavailable):
    """Worth asking again at once."""


class Unanswered(SourceUnavailable):
    """The system works, but gives no whole answer to this one question."""


class Interrupted(SourceUnavailable):
    """The machine's fault and not the file's, so the same bytes may be read another time."""


def copy_of(error: SourceUnavailable) -> SourceUnavailable:
    """To keep, or to raise again: its traceback would hold memory, and grow with each raise."""
    return type(error)(*error.args)
