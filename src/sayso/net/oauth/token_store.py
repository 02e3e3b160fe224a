"""Keeps OAuth tokens encrypted in the database, where one process at a time refreshes them."""

import json
import secrets
import shlex
import time
from datetime import datetime, timedelta

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.exc import SQLAlchemyError

from sayso.errors import SaysoError
from sayso.gate import alerts, audit
from sayso.gate.actor import CONSOLE
from sayso.gate.keys import Keys
from sayso.net.http import ProviderDown, asks_for_a_pause
from sayso.net.oauth import endpoint
from sayso.net.oauth.app import GrantLapsed, OAuthApp
from sayso.store import AnyRow, Database, Transaction
from sayso.store.tables import grants

LEASE = timedelta(seconds=4 * endpoint.TIMEOUT_SECONDS)

_RENEW_EARLY = timedelta(minutes=2)  # A token must outlast the request that carries it.
_ASK_AGAIN = timedelta(minutes=5)  # An administrator may undo what made a grant lapse.
_MAX_POLLS, _POLL_SECONDS = 200, 0.05
_SAVE_TRIES = 10
_NONCE_BYTES = 12


class _StoredTokens(BaseModel):
    refresh_token: str = Field(repr=False)
    access_token: str = Field(repr=False)
    good_until: datetime


class DatabaseTokenStore:
    """The `TokenStore` of one mailbox or account."""

    _MEANWHILE = " Mail that comes meanwhile is picked up afterwards."

    def __init__(self, database: Database, keys: Keys, mailbox: str) -> None:
        self._database = database
        self._keys = keys
        self._mailbox = mailbox
        self._connect = f"`sayso connect {shlex.quote(mailbox)}`"

    def store(self, app: OAuthApp, tokens: endpoint.Tokens) -> None:
        """Keep the tokens of a new consent, in place of any earlier ones."""
        self._keys.make_grant_key(app.purpose)
        sealed = self._seal(app, tokens)
        key = {"mailbox": self._mailbox, "purpose": app.purpose}
        with self._database.write() as transaction:
            transaction.connection.execute(grants.delete().filter_by(**key))
            transaction.connection.execute(
                grants.insert().values(**key, sealed=sealed, connected_at=transaction.now)
            )
            audit.record(transaction, CONSOLE, "grant.stored", self._mailbox, purpose=app.purpose)
            self._clear_alert(transaction)

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        """Return the stored access token if it is valid, or else refresh it under a lease."""
        for _ in range(_MAX_POLLS):
            row, now = self._row(app), self._database.now()
            stored = self._unseal(app, row.sealed)
            if row.paused_until and now < row.paused_until:
                problem = asks_for_a_pause(app.provider)
                raise ProviderDown(f"{problem} Sayso tries again at {row.paused_until:%H:%M} UTC.")
            if row.lapsed_at and now < row.lapsed_at + _ASK_AGAIN:
                raise self._lapsed(app)
            if not row.lapsed_at and stored.access_token != rejected and now < stored.good_until:
                return stored.access_token
            is_free = row.lease_until is None or row.lease_until <= now
            if is_free and (lease_id := self._take_lease(app, row)):
                return self._refresh(app, row, stored, lease_id)
            time.sleep(_POLL_SECONDS)
        raise ProviderDown(f"Another process is still renewing the sign-in at {app.provider}.")

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        """Store a pause, so that it holds for every process and outlasts a restart."""
        with self._database.write() as transaction:
            until = transaction.now + timedelta(seconds=seconds)
            is_shorter = or_(grants.c.paused_until.is_(None), grants.c.paused_until < until)
            update = grants.update().where(grants.c.mailbox == self._mailbox, is_shorter)
            if this_job_only:
                update = update.filter_by(purpose=app.purpose)
            transaction.connection.execute(update.values(paused_until=until))

    def _row(self, app: OAuthApp) -> AnyRow:
        query = select(grants).filter_by(mailbox=self._mailbox, purpose=app.purpose)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        if row is None:
            problem = f"Sayso has no grant to {app.purpose} as {app.account} yet."
            raise ProviderDown(f"{problem} Run {self._connect}.")
        return row

    def _is_still(self, app: OAuthApp, row: AnyRow) -> ColumnElement[bool]:
        """Match the row only until another refresh or a new consent replaces its tokens."""
        mine = (grants.c.mailbox == self._mailbox) & (grants.c.purpose == app.purpose)
        return mine & (grants.c.sealed == bytes(row.sealed))

    def _take_lease(self, app: OAuthApp, row: AnyRow) -> str | None:
        lease_id = secrets.token_hex(8)
        with self._database.write() as transaction:
            is_free = or_(grants.c.lease_until.is_(None), grants.c.lease_until <= transaction.now)
            update = grants.update().where(self._is_still(app, row), is_free)
            taken = update.values(lease_id=lease_id, lease_until=transaction.now + LEASE)
            return lease_id if transaction.connection.execute(taken).rowcount else None

    def _refresh(self, app: OAuthApp, row: AnyRow, stored: _StoredTokens, lease_id: str) -> str:
        try:
            tokens = endpoint.refresh(app, stored.refresh_token)
        except ProviderDown as error:
            is_final = isinstance(error, endpoint.Denied) and error.is_final
            lapse = self._lapsed(app) if is_final else None
            self._give_up_lease(app, row, lease_id, lapse)
            raise lapse or error from None
        self._save(app, row, self._seal(app, tokens))
        return tokens.access_token

    def _save(self, app: OAuthApp, row: AnyRow, sealed: bytes) -> None:
        update = grants.update().where(self._is_still(app, row))
        fresh = update.values(sealed=sealed, lapsed_at=None, lease_id=None, lease_until=None)
        # The old refresh token may be dead by now, so this outlasts a short database outage.
        for tries_left in reversed(range(_SAVE_TRIES)):
            try:
                with self._database.write() as transaction:
                    transaction.connection.execute(fresh)
                    self._clear_alert(transaction)
                return
            except SQLAlchemyError:
                if not tries_left:
                    raise
                time.sleep(1)

    def _give_up_lease(
        self, app: OAuthApp, row: AnyRow, lease_id: str, lapse: GrantLapsed | None
    ) -> None:
        with self._database.write() as transaction:
            update = grants.update().where(self._is_still(app, row), grants.c.lease_id == lease_id)
            lapsed_at = transaction.now if lapse else row.lapsed_at
            freed = update.values(lease_id=None, lease_until=None, lapsed_at=lapsed_at)
            if transaction.connection.execute(freed).rowcount and lapse and not row.lapsed_at:
                self._raise_alert(transaction, lapse)

    def _raise_alert(self, transaction: Transaction, lapse: GrantLapsed) -> None:
        alerts.raise_for_account(transaction, "grant_lapsed", self._mailbox, str(lapse))

    def _clear_alert(self, transaction: Transaction) -> None:
        lapsed = select(grants.c.purpose).where(
            grants.c.mailbox == self._mailbox, grants.c.lapsed_at.is_not(None)
        )
        if transaction.connection.execute(lapsed).first() is None:
            alerts.clear_for_account(transaction, self._mailbox, "grant_lapsed")

    def _lapsed(self, app: OAuthApp) -> GrantLapsed:
        meanwhile = self._MEANWHILE if app.purpose == "read" else ""
        return GrantLapsed(
            f"{app.provider} no longer lets Sayso {app.purpose} as {app.account}. "
            f"Run {self._connect}.{meanwhile}"
        )

    def _seal(self, app: OAuthApp, tokens: endpoint.Tokens) -> bytes:
        lifetime = timedelta(seconds=tokens.expires_in)
        stored = _StoredTokens(
            refresh_token=tokens.refresh_token or "",
            access_token=tokens.access_token,
            good_until=self._database.now() + lifetime - min(_RENEW_EARLY, lifetime / 2),
        )
        nonce = secrets.token_bytes(_NONCE_BYTES)
        plain = stored.model_dump_json().encode()
        return nonce + self._cipher(app).encrypt(nonce, plain, _binding(app))

    def _unseal(self, app: OAuthApp, sealed: bytes) -> _StoredTokens:
        nonce, secret = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        try:
            return _StoredTokens.model_validate_json(
                self._cipher(app).decrypt(nonce, secret, _binding(app))
            )
        except (InvalidTag, ValueError):
            problem = f"The grant to {app.purpose} was made for other settings or another key."
            raise ProviderDown(f"{problem} Run {self._connect}.") from None

    def _cipher(self, app: OAuthApp) -> AESGCM:
        try:
            return AESGCM(self._keys.grant_key(app.purpose))
        except SaysoError as error:
            raise ProviderDown(str(error)) from None


def grant_name_of(source: str) -> str:
    """Return the name of a record source's grant. No mailbox has it, since it has a colon."""
    return f"records:{source}"


class RecordsTokenStore(DatabaseTokenStore):
    """The `TokenStore` of one record source."""

    _MEANWHILE = ""

    def __init__(self, database: Database, keys: Keys, source: str) -> None:
        super().__init__(database, keys, grant_name_of(source))
        self._connect = f"`sayso connect {shlex.quote(source)} --records`"

    def _raise_alert(self, transaction: Transaction, lapse: GrantLapsed) -> None:
        """Raise none: a source that cannot answer has its own alert, which quotes the lapse."""


def _binding(app: OAuthApp) -> bytes:
    """Return the associated data that ties tokens to their account, client and scopes."""
    return json.dumps([app.purpose, app.account, app.client_id, app.token_url, app.scopes]).encode()
