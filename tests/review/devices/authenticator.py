"""A passkey in software, which answers Sayso's options as a browser would."""

import json
import os
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from webauthn.helpers import bytes_to_base64url, encode_cbor

PRESENT, VERIFIED, WITH_KEY = 0x01, 0x04, 0x40


class Authenticator:
    def __init__(self, origin):
        self.origin, self.flags = origin, PRESENT | VERIFIED
        self.id, self._key = os.urandom(16), ec.generate_private_key(ec.SECP256R1())

    @property
    def public_key(self):
        point = self._key.public_key().public_numbers()
        return encode_cbor({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})

    def create(self, options):
        key = bytes(16) + len(self.id).to_bytes(2) + self.id + self.public_key
        data = self._data(options["rp"]["id"], self.flags | WITH_KEY) + key
        attestation = encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})
        client = self._client_data("create", options)
        return self._answer(clientDataJSON=client, attestationObject=attestation)

    def get(self, options):
        data, client = self._data(options["rpId"], self.flags), self._client_data("get", options)
        signature = self._key.sign(data + sha256(client).digest(), ec.ECDSA(SHA256()))
        return self._answer(clientDataJSON=client, authenticatorData=data, signature=signature)

    def _data(self, host, flags):
        """Its counter stays at 0, as that of a synced passkey does."""
        return sha256(host.encode()).digest() + bytes([flags]) + bytes(4)

    def _client_data(self, kind, options):
        data = {"type": f"webauthn.{kind}", "challenge": options["challenge"]}
        return json.dumps(data | {"origin": self.origin}).encode()

    def _answer(self, **parts):
        name = bytes_to_base64url(self.id)
        response = {key: bytes_to_base64url(value) for key, value in parts.items()}
        return json.dumps({"id": name, "rawId": name, "type": "public-key", "response": response})
