"""Marks an answered mail read in a Maildir, and moves it to the archive."""

import os
import re
from pathlib import Path

from sayso.channels.folder_names import is_archive, maildir_levels
from sayso.channels.mailbox import MailboxDown
from sayso.channels.maildir import Settings, folders

_BEFORE_FLAGS = ";2," if os.name == "nt" else ":2,"
_SYNC_UID = re.compile(r",U=\d+")  # mbsync's, which would clash in another folder.


def file_answered(settings: Settings, provider_id: str) -> None:
    """File a mail with one rename, if it still lies in the inbox."""
    wanted = provider_id.partition("/")[2]
    files = (file for part in folders.PARTS for file in (settings.path / part).glob("*"))
    try:
        file = next((each for each in files if folders.lasting_name(each.name) == wanted), None)
        if file is None or "T" in (flags := folders.flags_of(file.name)):
            return
        folder, name = settings.path, folders.without_flags(file.name)
        if settings.answered_mail == "archive":
            folder, name = _archive(settings), _SYNC_UID.sub("", name)
            flags = "".join(filter(str.isupper, flags))  # The others stand for a folder's keywords.
        file.rename(folder / "cur" / f"{name}{_BEFORE_FLAGS}{''.join(sorted({*flags, 'S'}))}")
    except OSError as error:
        problem = f"Cannot file a mail in {settings.path}: {error.strerror}."
        raise MailboxDown(f"{problem} Check its permissions.") from None


def _archive(settings: Settings) -> Path:
    """Return the archive below or beside the inbox, which is made if there is none."""
    near = (settings.path, settings.path.parent)
    found = (
        each
        for each in folders.other_folders(settings, "filed")
        if each.parent in near and is_archive(maildir_levels([each.name]))
    )
    archive = next(found, settings.path / ".Archive")
    folders.create(archive)
    return archive
