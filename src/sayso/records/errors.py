"""The ways in which a source is unavailable that its callers treat differently."""

from sayso.desk.record import SourceUnavailable


class Transient(SourceUnavailable):
    """A failure after which it is worth asking again at once."""


class Unanswered(SourceUnavailable):
    """The system works, but gives no whole answer to this one question."""


class Interrupted(SourceUnavailable):
    """The machine failed and not the file, so the same bytes may be read another time."""


def copy_of(error: SourceUnavailable) -> SourceUnavailable:
    """Copy an error without its traceback, which would hold memory and grow with each raise."""
    return type(error)(*error.args)
