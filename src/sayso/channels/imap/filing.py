"""Marks an answered mail read over IMAP, and moves it to the archive."""

from contextlib import suppress

from imapclient import DELETED, SEEN, IMAPClient
from imapclient.exceptions import IMAPClientError

from sayso.channels import folder_names
from sayso.channels.imap import Settings
from sayso.channels.imap.session import Session
from sayso.channels.mailbox import MailboxDown


def file_answered(session: Session, settings: Settings, provider_id: str) -> None:
    """File a mail, if it still lies in the folder that is read under the uid that it had."""
    place, validity, uid, *_ = provider_id.split("/")
    if place != "inbox" or not uid.isdigit():
        return
    with session.use() as client:
        if session.examine(settings.folder, to_change=True)[b"UIDVALIDITY"] != int(validity):
            return
        if not (uids := client.search(["UID", uid, "UNDELETED"])):
            return
        try:
            client.add_flags(uids, SEEN)
            if settings.answered_mail == "archive":
                _move(client, uids, _archive(session, client, settings))
        except client.AbortError:
            raise
        except IMAPClientError:
            fix = "Check the mailbox's quota, and that this account may change its folders."
            raise MailboxDown(f"The IMAP server refused to file a mail. {fix}") from None


def _archive(session: Session, client: IMAPClient, settings: Settings) -> str:
    """Return the name of the archive, which is made if there is none."""
    folders = [each for each in session.own_folders() if each.holds_mail]
    if settings.reads_inbox:
        mark = b"\\all" if client.has_capability("X-GM-EXT-1") else b"\\archive"
        marked = [each.name for each in folders if mark in each.marks]
        named = [each.name for each in folders if folder_names.is_archive(each.levels)]
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        name = next(iter(marked + named), f"{personal[0][0] if personal else ''}Archive")
    else:  # In the account's own archive, a desk that reads its inbox would take it for new mail.
        name = f"{settings.folder}{folders[0].delimiter or '.'}Archive"
    if name not in (each.name for each in folders):
        client.create_folder(name)
        with suppress(IMAPClientError):
            client.subscribe_folder(name)
    return name


def _move(client: IMAPClient, uids: list[int], folder: str) -> None:
    if client.has_capability("MOVE"):
        client.move(uids, folder)
        return
    client.copy(uids, folder)
    client.add_flags(uids, DELETED)
    if client.has_capability("UIDPLUS"):  # A plain EXPUNGE would take other people's mail too.
        client.uid_expunge(uids)
