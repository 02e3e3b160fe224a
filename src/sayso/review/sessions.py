"""Signed-in browsers: how a session starts and ends, and how one is told from another."""

import re
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import bindparam, select
from sqlalchemy.exc import OperationalError

from sayso.gate.refusal import Refusal
from sayso.gate.tokens import Token, end
from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices
from sayso.review.credentials import allowing_a_double_tap
from sayso.store import Transaction
from sayso.store.tables import tokens

LIFETIME = timedelta(days=30)

_USE_IS_NOTED_EVERY = timedelta(minutes=5)
_LAST_USE = select(tokens.c.used_at).filter_by(id=bindparam("id"))
# The first match wins, since each browser also names those that it descends from.
_BROWSERS = {
    "Edge": r"Edg(e|A|iOS)?/",
    "Opera": r"OP[RT]/",
    "Samsung Internet": r"SamsungBrowser/",
    "Firefox": r"Firefox/|FxiOS/",
    "Chrome": r"Chrome/|CriOS/",
    "Safari": r"AppleWebKit/",
}
_DEVICES = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Chromebook": "CrOS",
    "Windows": "Windows",
    "Mac": "Macintosh",
    "Linux": "Linux",
}


def browser_name(user_agent: str) -> str:
    """Name a browser, as in "Safari on iPhone". None of the header's own text is used."""
    browser, device = (
        next((name for name, sign in known.items() if re.search(sign, user_agent)), None)
        for known in (_BROWSERS, _DEVICES)
    )
    return (browser or "A browser") + (f" on {device}" if device else "")


def start(
    services: ServerServices,
    transaction: Transaction,
    proof: Token,
    user_agent: str,
    value: str | None = None,
) -> str:
    """Sign the holder of a link or a passkey in, and return the session's value."""
    who, name = proof.actor, browser_name(user_agent)
    return services.tokens.issue(
        transaction, "session", proof.holder, who, LIFETIME, proof.id, value=value, name=name
    )


def redeem(services: ServerServices, link: str, nonce: str, user_agent: str) -> str:
    """Use a sign-in link up, and return the session's value.

    The `nonce` is known only to the page that was tapped, so a second tap gets the same session
    and nobody else gets any.
    """
    value = services.tokens.derive("session", link, nonce)
    with allowing_a_double_tap(services, value):
        if services.identify(link, ["signin"]) is None:  # A stranger's guess takes no write lock.
            raise link_is_used_up()
        with services.database.write() as transaction:
            connection, now = transaction.connection, transaction.now
            token = services.tokens.identify(connection, link, ["signin"], now)
            if token is None:
                raise link_is_used_up()
            services.tokens.revoke(transaction, token, token.actor)
            start(services, transaction, token, user_agent, value)
    return value


def came_by(services: ServerServices, session: Token, link_id: str) -> bool:
    """Say whether this link is the one that started the session."""
    with services.database.read() as connection:
        made_with = connection.scalar(select(tokens.c.made_with).filter_by(id=session.id))
    return bool(made_with == link_id)


def note_use(services: ServerServices, session: Token, user_agent: str) -> None:
    """Record when a browser was last here, to within a few minutes."""
    with services.database.read() as connection:
        used_at = connection.scalar(_LAST_USE, {"id": session.id})
    if used_at and services.database.now() - used_at < _USE_IS_NOTED_EVERY:
        return
    # A full disk must not keep a reviewer from the page that says so.
    with suppress(OperationalError), services.database.write() as transaction:
        use = {"used_at": transaction.now, "name": browser_name(user_agent)}
        transaction.connection.execute(tokens.update().filter_by(id=session.id).values(use))


def sign_out(services: ServerServices, session: Token) -> None:
    """End one's own session and all that was made in it, but for passkeys: they lead back in."""
    with services.database.write() as transaction:
        end(transaction, session, session.actor, spared=tokens.c.kind == "passkey")


def link_is_used_up() -> Refusal:
    problem = f"A sign-in link works once, for {SIGN_IN_LIFETIME.seconds // 60} minutes."
    return Refusal(401, "link_used", problem, required_action="Run “sayso login” for a new one.")
