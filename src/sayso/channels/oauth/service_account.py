"""A Google service account: its key file buys access tokens, with nobody's consent (RFC 7523)."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from authlib.integrations.httpx_client import AssertionClient
from cryptography.exceptions import UnsupportedAlgorithm
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from sayso.channels.mailbox import MailboxDown
from sayso.channels.oauth import endpoint
from sayso.channels.oauth.app import OAuthApp
from sayso.net.pause import Pause, asks_for_a_pause

_AUDIENCE = "https://oauth2.googleapis.com/token"
_MAX_KEY_BYTES = 100_000
_EARLY_SECONDS = 120


class ServiceAccount:
    def __init__(self, key_file: Path, now: Callable[[], float] = time.monotonic) -> None:
        self._key_file = key_file
        self._pause = Pause(now)
        self._token = ""
        self._good_until = 0.0

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        self._pause.check(MailboxDown)
        if self._token == rejected or time.time() >= self._good_until:
            try:
                tokens = self._request_tokens(app)
            except endpoint.Denied as denial:
                if not denial.is_final:
                    raise
                fix = "Check this machine's clock, or make the service account a new key."
                reason = f"Google refused the key in {self._key_file} ({denial.code}). {fix}"
                raise MailboxDown(self._pause.back_off(reason)) from None
            self._token = tokens.access_token
            self._good_until = time.time() + tokens.expires_in - _EARLY_SECONDS
        return self._token

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        self._pause.extend(seconds, f"{asks_for_a_pause(app.provider)} Sayso tries again later.")

    def _request_tokens(self, app: OAuthApp) -> endpoint.Tokens:
        (issuer, key), claims = self._read_key(), {"scope": " ".join(app.scopes)}
        options = endpoint.client_options(app)
        client = AssertionClient(
            app.token_url, issuer, None, _AUDIENCE, claims=claims, key=key, alg="RS256", **options
        )
        with endpoint.safe_errors(app), client:
            return endpoint.Tokens.model_validate(client.refresh_token())

    def _read_key(self) -> tuple[str, RSAKey]:
        """Read each time, so that a replaced key needs no restart."""
        try:
            with self._key_file.open("rb") as file:
                fields = json.loads(file.read(_MAX_KEY_BYTES))
            key = RSAKey.import_key(fields["private_key"].encode())
            if key.is_private:
                return fields["client_email"], key
        except OSError as error:
            problem = f"Cannot read {self._key_file}: {error.strerror}."
            raise MailboxDown(f"{problem} Check `service_account_file`.") from None
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            JoseError,
            UnsupportedAlgorithm,
        ):
            pass
        fix = "Download one as JSON from the account's Keys tab."
        raise MailboxDown(f"{self._key_file} is no service account's key. {fix}")
