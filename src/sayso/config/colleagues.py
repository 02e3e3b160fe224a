"""Who may be invited as a colleague, under which name, and to which accounts."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from sayso.config.schema import Config
from sayso.text import letters_and_digits

MAX_NAME = 40

# Latin letters only, since other scripts have letters that look just like them.
_LETTER = "A-Za-zÀ-ÖØ-öø-žƠơƯưȘ-țẠ-ỹ"
_NAME = re.compile(rf"[{_LETTER}](?:[{_LETTER}0-9 ._-]*[{_LETTER}0-9.])?")
_LOOK_ALIKES = str.maketrans("01iıłŀøđðħŧĸ", "ollllloddhtk")
# Pages and the log say these where a reviewer's name may stand.
_RESERVED = ("Sayso", "server", "courier", "console", "me", "you", "nobody", "anyone")


def tidy_name(typed: str) -> str:
    return " ".join(unicodedata.normalize("NFC", typed).split())


def is_a_name(name: str) -> bool:
    return len(name) <= MAX_NAME and _NAME.fullmatch(name) is not None


def mistaken_for(name: str, others: Iterable[str]) -> str | None:
    """The name among `others`, or of Sayso's own, that a reader could take this one for."""
    return next((each for each in (*others, *_RESERVED) if _shape(each) == _shape(name)), None)


def shareable(file: Config, inviter: str) -> list[str]:
    """The accounts that a reviewer may invite to: theirs, but for another's personal mailbox."""
    return [
        account
        for account in file.channels
        if inviter in (owners := file.owners_of(account))
        and not (file.is_personal(account) and len(owners) > 1)
    ]


def mailbox_lacking(file: Config, account: str, accounts: Collection[str]) -> str | None:
    """A mailbox that is not among `accounts`, although this account's cards show its mail."""
    theirs = (
        desk.mailbox
        for desk in file.desks.values()
        if desk.actions and account in desk.actions.accounts
    )
    return next((mailbox for mailbox in theirs if mailbox not in accounts), None)


def still_covered(file: Config, inviter: str, accounts: Collection[str]) -> tuple[str, ...]:
    """Those of an invitation's accounts that the inviter could invite to today."""
    shared = [each for each in shareable(file, inviter) if each in accounts]
    return tuple(each for each in shared if not mailbox_lacking(file, each, shared))


def _shape(name: str) -> str:
    """A name without what the eye passes over: case, accents, marks and look-alikes."""
    bare = letters_and_digits(name)
    return bare.translate(_LOOK_ALIKES).replace("rn", "m")
