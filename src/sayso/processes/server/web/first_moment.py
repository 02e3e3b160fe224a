"""The first moment of a page, in which a tap was meant for the page before it.

Each page carries the time at which it was made, sealed, and a form that approves sends it back.
"""

import hmac
from datetime import timedelta

from sayso.inbox.server_services import ServerServices
from sayso.store.tables import to_milliseconds

FIRST_MOMENT = timedelta(milliseconds=700)

_PURPOSE = "shown"


def stamp(services: ServerServices) -> str:
    now = str(to_milliseconds(services.database.now()))
    return f"{now}.{services.tokens.seal(_PURPOSE, now)}"


def is_too_soon(services: ServerServices, shown: str) -> bool:
    """Say whether a form lacks the proof that its page has been open for a moment."""
    then, _, proof = shown.partition(".")
    if not (shown.isascii() and hmac.compare_digest(proof, services.tokens.seal(_PURPOSE, then))):
        return True
    age = timedelta(milliseconds=to_milliseconds(services.database.now()) - int(then))
    return abs(age) < FIRST_MOMENT  # The clock may have been put back since.
