"""Ed25519 signatures on approvals, so that writing to the database cannot send anything.

A key that is retired vouches for its successor, and that word rides on each signature. So a
courier which still holds the old public key accepts what the new key signs.
"""

from collections.abc import Callable, Iterable, Sequence

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from sayso.gate.approval import Approval
from sayso.gate.canonical import canonical_bytes
from sayso.gate.keys import PublicRing, Retired, SigningRing
from sayso.store.tables import to_milliseconds

# Each gives the keys as they are now, since they may be rotated under a running process.
Signer = Callable[[], SigningRing]
Verifier = Callable[[], PublicRing]

MAX_SUCCESSIONS = 5  # How many rotations a courier's key file may be behind.


def sign(signer: Signer, approval: Approval) -> str:
    """Sign an approval, and append the endorsements of the last few keys."""
    ring = signer()
    parts, successor = [ring.key.sign(_statement(approval)).hex()], ring.public.current
    for retired in ring.public.retired[:MAX_SUCCESSIONS]:
        parts.append(f"{successor}:{retired.endorsement}")
        successor = retired.key
    return " ".join(parts)


def is_authentic(verifier: Verifier, approval: Approval) -> bool:
    """Whether this is the very draft that the server saw a reviewer approve."""
    ring = verifier()
    try:
        signature, *successions = str(approval.signature).split(" ")
        statement = _statement(approval)
        keys = ring.counting_for(to_milliseconds(approval.send_by or approval.expires_at))
        is_signed = _signed_by(keys, signature, statement) or _signed_by(
            _successors(ring.current, successions[:MAX_SUCCESSIONS]), signature, statement
        )
        return is_signed and approval.draft.digest() == approval.message_hash
    except (TypeError, ValueError):
        return False


def rotate_key(ring: SigningRing, last_deadline: int) -> SigningRing:
    """Make a new key. The old one counts only for what must leave by `last_deadline`."""
    key = Ed25519PrivateKey.generate()
    successor = key.public_key().public_bytes_raw().hex()
    endorsement = ring.key.sign(_succession(successor)).hex()
    retired = Retired(ring.public.current, last_deadline, endorsement)
    return SigningRing(key, PublicRing(successor, (retired, *ring.public.retired)))


def _successors(known: str, successions: Sequence[str]) -> list[str]:
    """The keys that came after `known`, each on the word of the one before."""
    keys = [known]
    for succession in reversed(successions):
        key, _, endorsement = succession.partition(":")
        if _signed_by(keys[-1:], endorsement, _succession(key)):
            keys.append(key)
    return keys[1:]


def _signed_by(keys: Iterable[str], signature: str, statement: bytes) -> bool:
    for key in keys:
        try:
            public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
            public.verify(bytes.fromhex(signature), statement)
        except InvalidSignature:
            continue
        return True
    return False


def _succession(key: str) -> bytes:
    return canonical_bytes("sayso.succession.v1", key)


def _statement(approval: Approval) -> bytes:
    """The bytes that an approval's signature covers."""
    statement = {
        "id": approval.id,
        "message_hash": approval.message_hash,
        # Leaving defaults out lets a later release add a condition and still verify this one.
        "conditions": approval.conditions.model_dump(exclude_defaults=True),
        "reviewer": approval.approved_by,
        "send_by": approval.send_by and to_milliseconds(approval.send_by),
    }
    return canonical_bytes("sayso.approval.v1", statement)
