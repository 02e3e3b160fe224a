"""A push service with one browser behind it. It checks RFC 8292 and decrypts as RFC 8291 says."""

import json
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sayso.net import http
from tests.support.receiver import Receiver

ORIGIN = "https://push.example"


def to_text(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


def to_bytes(text):
    return urlsafe_b64decode(text + "==")


def _point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


class PushService(Receiver):
    """It listens on loopback, and passes for a public host at `ORIGIN`."""

    def __init__(self, monkeypatch):
        super().__init__()
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self._public = self._key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self._server_key = None
        is_public, send = http.is_public, httpx2.HTTPTransport.handle_request

        def send_here(transport, request):
            if str(request.url).startswith(ORIGIN):
                request.url = httpx2.URL(self.url + request.url.path)
            return send(transport, request)

        for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", send_here)
        monkeypatch.setattr(http, "is_public", lambda url: url.startswith(ORIGIN) or is_public(url))

    def subscription(self, server_key, device="phone"):
        self._server_key = server_key
        keys = {"p256dh": to_text(self._public), "auth": to_text(self._auth)}
        return {"endpoint": f"{ORIGIN}/{device}", **keys}

    def messages(self, device="phone"):
        return [self._open(post) for post in self.posts if post.path == f"/{device}"]

    def _open(self, post):
        token, key = post.headers["authorization"].removeprefix("vapid t=").split(",k=")
        assert key == self._server_key
        required = {"require": ["exp", "sub"]}
        jwt.decode(token, _point(to_bytes(key)), ["ES256"], audience=ORIGIN, options=required)
        assert post.headers["content-encoding"] == "aes128gcm"
        assert int(post.headers["ttl"]) > 0

        salt, sender, sealed = post.body[:16], post.body[21:86], post.body[86:]
        shared = self._key.exchange(ec.ECDH(), _point(sender))
        info = b"WebPush: info\0" + self._public + sender
        secret = HKDF(SHA256(), 32, self._auth, info).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        return json.loads(AESGCM(key).decrypt(nonce, sealed, None).removesuffix(b"\2"))
