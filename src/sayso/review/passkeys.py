"""Passkeys: adding one in a signed-in browser, and signing in with it.

Each is a token whose value is derived from its public key. So it ends like any other credential,
and a key that is written to the database by hand belongs to no token.

`webauthn` is imported where it is used, since most processes never meet a passkey.
"""

import hmac
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

from sqlalchemy import Connection, select

from sayso.config.server import ServerSettings, is_ip_address
from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, conflict, malformed, not_found
from sayso.gate.tokens import Token, id_of, require_active
from sayso.inbox.server_services import ServerServices
from sayso.review import sessions
from sayso.store import AnyRow, Transaction
from sayso.store.tables import passkeys, spent_challenges, to_milliseconds, tokens
from sayso.text import one_line

MOST = 20  # Of one reviewer.
MAX_NAME = 60
MAX_ANSWER = 20_000
CHALLENGE_LIFETIME = timedelta(minutes=5)

_SIGNING_IN = "signing in"  # What a challenge is for, if not for adding a passkey in one session.


def origin_for(server: ServerSettings, claimed: str) -> str:
    """Return the address to which a passkey is bound, if the browser that `claimed` one is there.

    Browsers take no IP address, so on Sayso's own machine `localhost` stands in.
    """
    local = f"http://localhost:{server.port}"
    host = _host(server.origin)
    is_fit = not is_ip_address(host) and (server.is_https or not server.is_reachable_by_phone)
    if claimed == local or (is_fit and claimed == server.origin):
        return claimed
    fix = f"Run “sayso address” to set one up, or sign in at {local} on Sayso's own computer."
    fix = f"Open Sayso at {server.origin}." if is_fit else fix
    raise conflict("wrong_address", "Passkeys need Sayso's own HTTPS address.", fix)


def options_for_adding(services: ServerServices, session: Token, origin: str) -> str:
    """Return the JSON with which a browser makes a passkey."""
    import webauthn
    from webauthn.helpers import structs

    with services.database.read() as connection:
        known = _credential_ids(connection, session.holder)
    options = webauthn.generate_registration_options(
        rp_id=_host(origin),
        rp_name="Sayso",
        user_name=session.holder,
        user_id=bytes.fromhex(services.tokens.seal("passkey-user", session.holder)),
        challenge=_new_challenge(services, session.id),
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        ),
        exclude_credentials=[
            structs.PublicKeyCredentialDescriptor(webauthn.base64url_to_bytes(each))
            for each in known
        ],
    )
    return webauthn.options_to_json(options)


def add(services: ServerServices, session: Token, origin: str, answer: str, name: str) -> None:
    """Check a browser's answer to `options_for_adding`, and keep its passkey."""
    from webauthn import helpers, verify_registration_response

    check_text("answer", answer, MAX_ANSWER)
    refusal = malformed("answer", "not_verified", "That passkey could not be added.", "Try again.")
    with _refusing_faults(refusal):
        credential = helpers.parse_registration_credential_json(answer)
        challenge = _live_challenge(services, credential.response.client_data_json, session.id)
        verified = verify_registration_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=_host(origin),
            expected_origin=origin,
            require_user_verification=True,
        )
    key = {
        "credential_id": _text(verified.credential_id),
        "public_key": _text(verified.credential_public_key),
    }
    value = services.tokens.derive("passkey", *key.values())
    with services.database.write() as transaction:
        require_active(transaction, session.id)
        _spend(transaction, challenge, refusal)
        if _stored(transaction.connection, key["credential_id"]):
            raise refusal
        if len(_credential_ids(transaction.connection, session.holder)) >= MOST:
            problem = f"You have {MOST} passkeys, which is the most."
            raise conflict("too_many_passkeys", problem, "Remove one first.")
        holder, by = session.holder, session.actor
        services.tokens.issue(
            transaction, "passkey", holder, by, made_with=session.id, value=value, name=name
        )
        row = key | {"token_id": id_of(value), "sign_count": verified.sign_count}
        transaction.connection.execute(passkeys.insert().values(row))


def rename(services: ServerServices, session: Token, token_id: str, name: str) -> None:
    check_text("name", name, MAX_NAME)
    if not (name := one_line(name).strip()):
        raise malformed("name", "empty", "A passkey needs a name.", "Type one, such as “My phone”.")
    theirs = tokens.update().filter_by(id=token_id, kind="passkey", holder=session.holder)
    with services.database.write() as transaction:
        if not transaction.connection.execute(theirs.values(name=name)).rowcount:
            raise not_found("passkey")


def options_for_signing_in(services: ServerServices, origin: str) -> str:
    """Return the JSON with which a browser offers its passkeys. It names nobody."""
    import webauthn
    from webauthn.helpers.structs import UserVerificationRequirement

    options = webauthn.generate_authentication_options(
        rp_id=_host(origin),
        challenge=_new_challenge(services, _SIGNING_IN),
        user_verification=UserVerificationRequirement.REQUIRED,
    )
    return webauthn.options_to_json(options)


def sign_in(services: ServerServices, origin: str, answer: str, user_agent: str) -> str:
    """Check a browser's answer to `options_for_signing_in`, and return a new session's value."""
    from webauthn import helpers, verify_authentication_response

    check_text("answer", answer, MAX_ANSWER)
    problem, fix = "That passkey did not work.", "It may have been removed. Sign in with a link."
    refusal = Refusal(401, "passkey_refused", problem, required_action=fix)
    with _refusing_faults(refusal):
        credential = helpers.parse_authentication_credential_json(answer)
        challenge = _live_challenge(services, credential.response.client_data_json, _SIGNING_IN)
        with services.database.read() as connection:
            stored = _stored(connection, _text(credential.raw_id))
        if stored is None:
            raise refusal
        verified = verify_authentication_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=_host(origin),
            expected_origin=origin,
            credential_public_key=helpers.base64url_to_bytes(stored.public_key),
            credential_current_sign_count=stored.sign_count,
            require_user_verification=True,
        )
    value = services.tokens.derive("passkey", stored.credential_id, stored.public_key)
    if (passkey := services.identify(value, ["passkey"])) is None:
        raise refusal
    with services.database.write() as transaction:
        require_active(transaction, passkey.id)
        _spend(transaction, challenge, refusal)
        counted = passkeys.update().values(sign_count=verified.new_sign_count)
        transaction.connection.execute(counted.filter_by(token_id=passkey.id))
        used = tokens.update().values(used_at=transaction.now)
        transaction.connection.execute(used.filter_by(id=passkey.id))
        return sessions.start(services, transaction, passkey, user_agent)


def _new_challenge(services: ServerServices, purpose: str) -> bytes:
    """Make a challenge that carries its own end and seal, so that a stranger causes no write."""
    end = to_milliseconds(services.database.now() + CHALLENGE_LIFETIME)
    return _sealed(services, purpose, str(end), secrets.token_hex(16))


def _live_challenge(services: ServerServices, client_data: bytes, purpose: str) -> bytes:
    """Return the challenge that a browser answers. Raises ValueError if it is not ours, or old."""
    from webauthn.helpers import parse_client_data_json

    challenge = parse_client_data_json(client_data).challenge
    end, nonce, _ = challenge.decode("ascii").split(".")
    is_ours = hmac.compare_digest(challenge, _sealed(services, purpose, end, nonce))
    if not is_ours or int(end) <= to_milliseconds(services.database.now()):
        raise ValueError("not a live challenge")
    return challenge


def _sealed(services: ServerServices, purpose: str, end: str, nonce: str) -> bytes:
    return f"{end}.{nonce}.{services.tokens.seal('challenge', [purpose, end, nonce])}".encode()


def _spend(transaction: Transaction, challenge: bytes, refusal: Refusal) -> None:
    """Use a challenge up, or raise the refusal if it has been answered before."""
    connection, text = transaction.connection, challenge.decode()
    if connection.execute(select(spent_challenges).filter_by(challenge=text)).first():
        raise refusal
    is_long_over = spent_challenges.c.spent_at < transaction.now - 2 * CHALLENGE_LIFETIME
    connection.execute(spent_challenges.delete().where(is_long_over))
    connection.execute(spent_challenges.insert().values(challenge=text, spent_at=transaction.now))


@contextmanager
def _refusing_faults(refusal: Refusal) -> Iterator[None]:
    """Raise the refusal for an answer that is wrong, or so malformed that the library trips."""
    from webauthn.helpers.exceptions import WebAuthnException

    try:
        yield
    except (WebAuthnException, ValueError, TypeError, LookupError, RecursionError):
        raise refusal from None


def _stored(connection: Connection, credential_id: str) -> AnyRow | None:
    return connection.execute(select(passkeys).filter_by(credential_id=credential_id)).first()


def _credential_ids(connection: Connection, reviewer: str) -> list[str]:
    theirs = passkeys.c.token_id.in_(select(tokens.c.id).filter_by(holder=reviewer))
    return list(connection.scalars(select(passkeys.c.credential_id).where(theirs)))


def _host(origin: str) -> str:
    return urlsplit(origin).hostname or ""


def _text(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
