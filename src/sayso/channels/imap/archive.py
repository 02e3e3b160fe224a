"""The folders of an IMAP account into which answered mail is put away."""

from collections.abc import Sequence
from contextlib import closing

from sayso.channels import folder_names
from sayso.channels.folder_names import require_folders
from sayso.channels.imap import Settings
from sayso.channels.imap.session import Session
from sayso.net.oauth.app import TokenStore

_ARCHIVE_FLAGS = frozenset((b"\\archive", b"\\all"))


def archives(
    settings: Settings, token_store: TokenStore, named: Sequence[str]
) -> dict[str, Settings]:
    """Return, by name, the settings that read each archive and each `named` folder."""
    with closing(Session(settings, token_store)) as session:
        is_archive = {
            each.name: bool(each.marks & _ARCHIVE_FLAGS) or folder_names.is_in_archive(each.levels)
            for each in session.folders()
            if each.holds_mail
        }
    require_folders(named, list(is_archive))
    # Where the desk has only one folder of an account, the archive holds other mail as well.
    has_the_account = settings.reads_inbox
    return {
        name: settings.model_copy(update={"folder": name})
        for name in is_archive
        if name != settings.folder and (name in named or (has_the_account and is_archive[name]))
    }
