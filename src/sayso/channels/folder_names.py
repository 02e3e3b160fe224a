"""Tells what a folder or a Gmail label is for, by its name in the desk's languages.

A "bin" is a folder for spam or trash. `levels` are the parts of a folder's path.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from imapclient import imap_utf7

from sayso.errors import ConfigError

SENT_NAMES = (
    *("sent", "sent items", "sent messages", "sent mail", "sent-mail"),
    *("gesendet", "gesendete elemente", "gesendete objekte", "gesendete nachrichten"),
    *("envoyés", "éléments envoyés", "messages envoyés", "objets envoyés"),
    *("enviados", "enviadas", "elementos enviados", "itens enviados", "mensajes enviados"),
    *("inviata", "inviati", "posta inviata", "verzonden", "verzonden items"),
)
_UNSENT_NAMES = (
    *("draft", "drafts", "templates", "unsent messages", "entwurf", "entwürfe"),
    *("brouillon", "brouillons", "borrador", "borradores", "bozza", "bozze"),
    *("rascunho", "rascunhos", "concept", "concepten"),
)
_ROOTS = ("inbox", "[gmail]", "[google mail]")
_JUNK_NAMES = (
    *("junk", "spam", "junk e-mail", "junk email", "junk mail", "bulk mail"),
    *("junk-e-mail", "spamverdacht", "unerwünscht"),
    *("courrier indésirable", "indésirables", "pourriel", "correo no deseado", "no deseado"),
    *("posta indesiderata", "indesiderata", "lixo eletrônico", "ongewenste e-mail", "ongewenst"),
)
_TRASH_NAMES = (
    *("trash", "deleted", "deleted items", "deleted messages"),
    *("papierkorb", "gelöscht", "gelöschte elemente", "gelöschte objekte"),
    *("corbeille", "éléments supprimés", "papelera", "elementos eliminados"),
    *("cestino", "posta eliminata", "lixo", "lixeira", "itens excluídos", "itens eliminados"),
    *("prullenbak", "prullenmand", "verwijderde items"),
)
_BIN_NAMES = frozenset((*_JUNK_NAMES, *_TRASH_NAMES))
_NO_MAIL = frozenset((*_UNSENT_NAMES, *_TRASH_NAMES, "outbox"))
_ARCHIVE_NAMES = (
    *("archive", "archives", "archiv", "archivo", "archivados", "archivio", "archivi"),
    *("arquivo", "arquivo morto", "arquivados", "archief", "archieven"),
)


def is_sent(name: str) -> bool:
    return name.lower() in SENT_NAMES


def is_unsent(name: str) -> bool:
    return name.lower() in _UNSENT_NAMES


def is_bin_folder(levels: Sequence[str]) -> bool:
    """Tell whether a folder is for spam or trash. A nested `Customers/Spam` is not."""
    *parents, name = (level.lower() for level in levels)
    return name in _BIN_NAMES and all(parent in _ROOTS for parent in parents)


def is_bin(name: str) -> bool:
    return name.lower() == "bin" or is_bin_folder([name])  # Gmail's trash in British English.


def role_of(levels: Sequence[str]) -> Literal["junk", "also_sent", "filed"] | None:
    """Tell by its top level what a folder holds. None for drafts and trash."""
    top = next((name for name in map(str.lower, levels) if name not in _ROOTS), "")
    if top in _JUNK_NAMES:
        return "junk"
    if top in SENT_NAMES:
        return "also_sent"
    return None if top in _NO_MAIL else "filed"


def is_within(levels: Sequence[str], name: str) -> bool:
    """Say whether a folder is `name` or lies below it. A leading `INBOX/` may be left out."""
    path, wanted = ("/".join(levels).lower() + "/", name.lower().strip("/") + "/")
    return path.startswith((wanted, f"inbox/{wanted}"))


def is_archive(levels: Sequence[str]) -> bool:
    return is_in_archive(levels) and not is_in_archive(levels[:-1])


def is_in_archive(levels: Sequence[str]) -> bool:
    """Tell whether a folder is the archive or lies below it, as `Archives/2026` does."""
    names = [level.lower() for level in levels]
    return next((name for name in names if name != "inbox"), "") in _ARCHIVE_NAMES


def maildir_levels(parts: Sequence[str]) -> list[str]:
    """Split a Maildir++ folder's path, whose levels are joined by dots and in IMAP's UTF-7."""
    name = ".".join(parts).lstrip(".")
    with suppress(UnicodeError):
        name = imap_utf7.decode(name.encode("ascii"))
    return name.split(".")


def require_folders(named: Sequence[str], known: Sequence[str]) -> None:
    """Raise ConfigError if a folder that was named is not among the known ones."""
    if missing := [name for name in named if name not in known]:
        others = ", ".join(sorted(known)) or "no others"
        raise ConfigError(f"The mailbox has no folder '{missing[0]}'. It has: {others}.")
