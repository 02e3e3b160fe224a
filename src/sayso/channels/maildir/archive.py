"""The folders below a Maildir into which answered mail is put away."""

import os
from collections.abc import Sequence
from pathlib import Path

from sayso.channels import folder_names
from sayso.channels.folder_names import require_folders
from sayso.channels.maildir import Settings
from sayso.channels.maildir.folders import PARTS
from sayso.net.oauth.app import TokenStore


def archives(
    settings: Settings, token_store: TokenStore, named: Sequence[str]
) -> dict[str, Settings]:
    """Return, by name, the settings that read each archive and each `named` folder."""
    folders = {}
    for here, below, _ in os.walk(settings.path):
        if any(part in below for part in PARTS):
            parts = Path(here).relative_to(settings.path).parts
            folders["/".join(folder_names.maildir_levels(parts))] = Path(here)
        below[:] = sorted(set(below) - {*PARTS, "tmp"})
    folders.pop("", None)  # The inbox.
    require_folders(named, list(folders))
    return {
        name: settings.model_copy(update={"path": path})
        for name, path in folders.items()
        if name in named or folder_names.is_in_archive(name.split("/"))
    }
