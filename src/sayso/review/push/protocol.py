"""Posts one message to a browser's push service, encrypted (RFC 8291) and signed (RFC 8292)."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sayso.errors import SaysoError
from sayso.gate.refusal import malformed
from sayso.inbox.server_services import ServerServices
from sayso.net import http

MAX_ENDPOINT = 2000

_ENDPOINT = re.compile(r"https://[a-z0-9.-]+(:443)?/[!-~]*", re.ASCII | re.IGNORECASE)
_CURVE = ec.SECP256R1()
_AUTH_BYTES = 16
_TIMEOUT_SECONDS = 10
_KEPT_FOR = timedelta(hours=12)  # By the push service, for a phone that is switched off.
_SIGNED_FOR = timedelta(hours=1)
_NOT_PUBLIC = "The push service is not at a public HTTPS address that Sayso can find."


class Gone(SaysoError):
    """The browser has given this subscription up."""


@dataclass(frozen=True)
class Address:
    """Where one browser takes messages, and the keys with which they are encrypted for it."""

    endpoint: str
    p256dh: str
    auth: str

    def check(self) -> None:
        """Refuse what no browser gives. Above all, Sayso must not be led into its own network."""
        is_plain = len(self.endpoint) <= MAX_ENDPOINT and _ENDPOINT.fullmatch(self.endpoint)
        if not (is_plain and http.is_public(self.endpoint)):
            raise malformed("endpoint", "invalid_value", _NOT_PUBLIC, "Check Sayso's network.")
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, _bytes(self.p256dh))
            if len(_bytes(self.auth)) != _AUTH_BYTES:
                raise ValueError("not an authentication secret")
        except ValueError:
            problem = "The browser's keys for notifications cannot be read."
            raise malformed("p256dh", "invalid_value", problem, "Try again.") from None


def public_key(services: ServerServices) -> str:
    """Return the key with which a browser subscribes. Only its holder can then post to it."""
    key = _signing_key(services).public_key()
    point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def new_client() -> http.Client:
    return http.Client("the push service", _TIMEOUT_SECONDS, address_key="HTTPS_PROXY")


def post(
    services: ServerServices, client: http.Client, to: Address, message: Mapping[str, str]
) -> None:
    """Hand a message to the push service. Raises Gone, or another SaysoError if it may pass."""
    from http_ece import encrypt

    to.check()  # Again, since a name can be pointed elsewhere, and a row written by hand.
    body = encrypt(
        json.dumps(message).encode(),
        private_key=ec.generate_private_key(_CURVE),
        dh=_bytes(to.p256dh),
        auth_secret=_bytes(to.auth),
    )
    headers = {
        "Authorization": _authorization(services, to),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(_KEPT_FOR.seconds),
        "Urgency": "high",  # A phone at rest would hold anything less back.
    }
    response = client.request("POST", to.endpoint, max_bytes=0, headers=headers, content=body)
    if response.status_code in (404, 410):
        raise Gone("The browser takes no more notifications.")
    if not response.is_success:
        raise SaysoError(f"The push service refused a notification (HTTP {response.status_code}).")


def _authorization(services: ServerServices, to: Address) -> str:
    from py_vapid import Vapid

    claims = {
        "aud": f"https://{urlsplit(to.endpoint).hostname}",
        "exp": int((services.database.now() + _SIGNED_FOR).timestamp()),
        # Whom the service's operator may contact.
        "sub": f"https://{services.config.server.public_host or 'localhost'}",
    }
    signer = Vapid(_signing_key(services), conf={"no-strict": True})  # Any host name will do.
    return str(signer.sign(claims)["Authorization"])


def _signing_key(services: ServerServices) -> ec.EllipticCurvePrivateKey:
    """Derive the VAPID key from the key for tokens, whose rotation ends every subscription too."""
    secret = int(services.tokens.seal("vapid", ""), 16) >> 1  # So it lies below the curve's order.
    return ec.derive_private_key(secret, _CURVE)


def _bytes(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")
