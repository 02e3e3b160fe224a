"""The key files, in one folder per role, so that each role can be given only its own.

A signing key's file also lists the keys before it: one key a line, newest first.
"""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sayso.errors import SaysoError

_KEY = re.compile(r"[0-9a-f]{64}")
_RETIRED = re.compile(r"([0-9a-f]{64}) ([0-9]{1,18}) ([0-9a-f]{128})")

_KEY_BYTES = 32

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Retired:
    """A former signing key, which still counts for approvals that it signed."""

    key: str  # Its public half. The private one is gone.
    last_deadline: int  # In milliseconds. It counts for no approval with a later one.
    endorsement: str  # Its signature on its successor.

    def __str__(self) -> str:
        return f"{self.key} {self.last_deadline} {self.endorsement}"


@dataclass(frozen=True)
class PublicRing:
    """The public keys with which the courier verifies approvals."""

    current: str
    retired: tuple[Retired, ...]

    def counting_for(self, deadline: int) -> list[str]:
        """The keys that may have signed an approval with this deadline."""
        return [self.current, *(old.key for old in self.retired if deadline <= old.last_deadline)]

    def text(self) -> str:
        return "\n".join([self.current, *map(str, self.retired)])


@dataclass(frozen=True)
class SigningRing:
    """The server's private key, with the public keys that belong to it."""

    key: Ed25519PrivateKey
    public: PublicRing

    def text(self) -> str:
        return "\n".join([self.key.private_bytes_raw().hex(), *map(str, self.public.retired)])


class Keys:
    """Reads and makes the key files of one state folder."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self.folder = state_dir / "keys"
        # While it stands, the keys and the database may not belong together.
        self.restoring_file = self.folder / "restoring"
        self.signing_file = self.folder / "server" / "signing.key"
        self.token_key_file = self.folder / "server" / "tokens.key"
        self.verifying_file = self.folder / "courier" / "verifying.key"
        self.agent_token_file = self.folder / "agent" / "token"

    def token_file_of(self, agent: str | None) -> Path:
        """The token file of a built-in agent, or with None that of the worker."""
        return self.agent_token_file.with_name(f"{agent}.token") if agent else self.agent_token_file

    def make_shared(self) -> None:
        """Make the keys that the server would otherwise write into the courier's folder."""
        self.signing_key()
        self.make_grant_key("read")

    def signing_key(self) -> Callable[[], SigningRing]:
        """A getter of the signing key. At first use the key is made, with its public half."""
        self.require_restore_finished()
        self._make_if_missing(self.signing_file)
        signer = _reloading(self.signing_file, signing_ring)
        self.publish(signer().public)
        return signer

    def publish(self, public: PublicRing) -> None:
        """Write the public keys to the courier's folder, if they have changed."""
        if read(self.verifying_file) != public.text():
            self.write(self.verifying_file, public.text())

    def token_key(self) -> Callable[[], bytes]:
        """A getter of the key with which tokens are hashed. It is made at first use."""
        self._make_if_missing(self.token_key_file)
        return _reloading(self.token_key_file, _key_bytes)

    def replace_token_key(self) -> None:
        self.write(self.token_key_file, secrets.token_hex(_KEY_BYTES))

    def verifying_key(self) -> Callable[[], PublicRing] | None:
        """A getter of the public keys. None until a server has run."""
        self.require_restore_finished()
        if read(self.verifying_file) is None:
            return None
        return _reloading(self.verifying_file, public_ring)

    def grant_key(self, purpose: str) -> bytes:
        """The key that encrypts a mailbox's OAuth tokens to "read" or to "send"."""
        paths = self._grant_key_files(purpose)
        for path in paths:
            # Another role's folder may be closed to us.
            if os.access(path, os.R_OK):
                return _load(path, _key_bytes)
        fix = "Copy it from where `sayso connect` ran, or connect again."
        raise SaysoError(f"There is no readable {paths[0].name} in {self.folder}. {fix}")

    def make_grant_key(self, purpose: str) -> None:
        """Make that key if it is missing, and copy it to each role that needs it."""
        couriers, *others = paths = self._grant_key_files(purpose)
        known = next((path for path in paths if os.access(path, os.R_OK)), couriers)
        self._make_if_missing(known)
        key = _load(known, _key_bytes).hex()
        self.write(couriers, key, replace=False)
        for path in others:
            with suppress(SaysoError):  # Under separate users, it is copied by hand.
                self.write(path, key)

    def write(self, path: Path, text: str, *, replace: bool = True) -> None:
        """Write a private file atomically. Without `replace`, the first of several writers wins."""
        staged = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        try:
            for folder in (self._state_dir, path.parent.parent, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(f"{text}\n".encode())
                file.flush()
                os.fsync(file.fileno())
            try:
                if replace:
                    staged.replace(path)
                else:
                    path.hardlink_to(staged)
            except FileExistsError:
                pass
            finally:
                staged.unlink(missing_ok=True)
        except OSError as error:
            raise SaysoError(f"Cannot write {path}: {error.strerror}. Check `state_dir`.") from None

    def _grant_key_files(self, purpose: str) -> list[Path]:
        roles = ("courier", "server") if purpose == "read" else ("courier",)
        return [self.folder / role / f"{purpose}-grants.key" for role in roles]

    def require_restore_finished(self) -> None:
        """Refuse to go on after a restore that was cut short."""
        if os.access(self.restoring_file, os.F_OK):
            fix = "Run `sayso restore FILE --replace` again."
            raise SaysoError(f"A restore into {self._state_dir} has not come to its end. {fix}")

    def _make_if_missing(self, path: Path) -> None:
        if read(path) is None:
            self.write(path, secrets.token_hex(_KEY_BYTES), replace=False)


@lru_cache(maxsize=4)
def public_ring(text: str) -> PublicRing:
    """Parse the courier's key file. Raises ValueError if it is damaged."""
    return PublicRing(*_parse_ring(text))


@lru_cache(maxsize=1)
def signing_ring(text: str) -> SigningRing:
    """Parse the server's key file. Raises ValueError if it is damaged."""
    secret, retired = _parse_ring(text)
    key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
    return SigningRing(key, PublicRing(key.public_key().public_bytes_raw().hex(), retired))


def read(path: Path) -> str | None:
    """A key file's text, or None if there is no such file."""
    try:
        return path.read_text(encoding="ascii", errors="replace").strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SaysoError(f"Cannot read {path}: {error.strerror}. Check who owns it.") from None


def _parse_ring(text: str) -> tuple[str, tuple[Retired, ...]]:
    first, *others = text.splitlines()
    retired = [match for line in others if (match := _RETIRED.fullmatch(line))]
    if not _KEY.fullmatch(first) or len(retired) != len(others):
        raise ValueError("not a key file")
    return first, tuple(Retired(match[1], int(match[2]), match[3]) for match in retired)


def _reloading(path: Path, parse: Callable[[str], Parsed]) -> Callable[[], Parsed]:
    """A getter that reads the key again when its file changes.

    While the file is being copied over, it keeps giving the last key.
    """
    key, seen = _load(path, parse), None

    def current() -> Parsed:
        nonlocal key, seen
        with suppress(OSError, SaysoError):
            status = path.stat()
            stamp = (status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size)
            if stamp != seen:
                key, seen = _load(path, parse), stamp
        return key

    return current


def _load(path: Path, parse: Callable[[str], Parsed]) -> Parsed:
    try:
        return parse(read(path) or "")
    except ValueError:
        fix = "Restore it from a backup, or delete it for a new one."
        raise SaysoError(f"{path} is damaged. {fix}") from None


def _key_bytes(text: str) -> bytes:
    key = bytes.fromhex(text)
    if len(key) != _KEY_BYTES:
        raise ValueError("not a key")
    return key
