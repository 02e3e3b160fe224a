"""The shop's mailbox from outside, alike for each kind: deliver to it, and see what left it."""

import mailbox
import secrets
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

from imapclient import imap_utf7

from sayso.channels.opening import open_token_store
from sayso.config import load_config
from sayso.inbox.services import Services
from sayso.net.http import new_client
from sayso.net.oauth.consent import CodeFlow
from sayso.roles import Role
from tests.support.emulators import gmail, graph
from tests.support.emulators.google_and_microsoft import DROP
from tests.support.mail_servers import PASSWORD
from tests.support.mails import SHOP, parse, raw_of
from tests.support.proxies import ImapProxy, SmtpProxy
from tests.support.waiting import eventually

KINDS = ("maildir", "imap", "gmail", "outlook")

_FOLDERS = {"spam": "Junk", "trash": "Trash", "archive": "Archive"}
_GRAPH_FOLDERS = {"spam": "junkemail", "trash": "deleteditems"}


def make_mailbox(kind, folder, request):
    """Makes a mailbox for the site in `folder`. Only IMAP asks pytest for the mail servers."""
    if kind == "imap":
        return ServerMailbox(request.getfixturevalue("mail_servers"))
    if kind == "maildir":
        return LocalMailbox(folder)
    return {"gmail": GmailMailbox, "outlook": OutlookMailbox}[kind]()


def consent_in_a_browser(url):
    """The address that the provider sends the browser back to."""
    with new_client(url, timeout=60) as browser:
        return browser.get(url).headers["Location"]


def store_grants(site, name="support"):
    """Signs in to an emulated mailbox, as `sayso connect` would."""
    services = Services(load_config(site.config_file, Role.COURIER))
    with closing(services.database):
        for app in services.config.mailboxes[name].apps():
            flow = CodeFlow(app, port=1)
            open_token_store(services, name).store(app, flow.finish(consent_in_a_browser(flow.url)))


def mails_in(maildir):
    while True:
        paths = sorted(maildir.glob("new/*")) + sorted(maildir.glob("cur/*"))
        with suppress(FileNotFoundError):  # Dovecot moves files from new to cur.
            by_name = {path.name.partition(":")[0]: path for path in paths}
            ordered = sorted(by_name.values(), key=lambda path: path.stat().st_mtime_ns)
            return [parse(path.read_bytes()) for path in ordered]


class LocalMailbox:
    """A Maildir to read from, and one that takes the sent mail."""

    can_lose_confirmation = False  # Its send is a rename, which has no answer to lose.

    def __init__(self, folder):
        self.address = SHOP
        self.inbox, self.outbox = folder / "inbox", folder / "outbox"
        self.settings = {"kind": "maildir", "address": SHOP, "path": "inbox", "outbox": "outbox"}
        self.secrets = {}
        for path in (self.inbox, self.outbox):
            mailbox.Maildir(path)

    def deliver(self, message):
        return mailbox.Maildir(self.inbox).add(raw_of(message))

    def deliver_to(self, place, message, days_ago=0):
        """Files a new mail in another folder, as a filter or a rule does."""
        stored = mailbox.MaildirMessage(raw_of(message))
        stored.set_date(time.time() - days_ago * 86400)
        return self._folder(place).add(stored if days_ago else raw_of(message))

    def bring_back(self, stored, place):
        """Moves all mail of that folder back to the inbox."""
        for file in self.inbox.glob(f".{_FOLDERS.get(place, place)}/new/*"):
            file.rename(self.inbox / "new" / file.name)

    def move(self, stored, place):
        self.copy(stored, place)
        self.erase(stored)

    def copy(self, stored, place):
        self._folder(place).add(mailbox.Maildir(self.inbox).get_bytes(stored))

    def _folder(self, place):
        name = imap_utf7.encode(_FOLDERS.get(place, place)).decode()
        return mailbox.Maildir(self.inbox).add_folder(name.replace("/", "."))

    def mark(self, stored, flag):
        (file,) = self.inbox.glob(f"*/{stored}*")
        file.rename(self.inbox / "cur" / f"{stored}:2,{ {'read': 'S', 'deleted': 'T'}[flag] }")

    def erase(self, stored):
        mailbox.Maildir(self.inbox).remove(stored)

    def file_in_sent(self, message):
        mailbox.Maildir(self.outbox).add(raw_of(message))

    def sent_folder(self):
        return mails_in(self.outbox)

    def received_by(self, address):
        ours = [each for each in self.sent_folder() if each["X-Sayso-Approval"]]
        return [each for each in ours if each["To"] == address]

    @property
    def send_requests(self):
        return sum("X-Sayso-Approval" in each for each in self.sent_folder())

    def connect(self, site):
        pass

    def close(self):
        pass


class ServerMailbox:
    """A fresh user on Dovecot and Postfix, reached through proxies that can fail."""

    can_lose_confirmation = True

    def __init__(self, servers):
        self.servers = servers
        self.address = f"help-{secrets.token_hex(4)}@shop.example"
        self.smtp, self.imap = SmtpProxy(servers), ImapProxy(servers)
        self.secrets = {"MAIL_PASSWORD": PASSWORD}
        self.settings = {
            "kind": "imap",
            "address": self.address,
            "password": "${MAIL_PASSWORD}",
            "imap": f"imaps://127.0.0.1:{self.imap.port}",
            "smtp": f"smtps://127.0.0.1:{self.smtp.port}",
            "ca_file": str(servers.ca_file),
            "poll_seconds": 1,
        }

    def without_proxies(self):
        self.settings["imap"] = f"imaps://127.0.0.1:{self.servers.imap_port}"
        self.settings["smtp"] = f"smtp://127.0.0.1:{self.servers.submission_port}"
        return self

    def deliver(self, message):
        self.servers.deliver(self.address, raw_of(message))
        self.settle()
        return message

    def deliver_to(self, place, message, days_ago=0):
        date = datetime.now(UTC) - timedelta(days=days_ago)
        with self.servers.imap(self.address) as client:
            client.append(_made(client, place), raw_of(message), msg_time=date)
        return message

    def bring_back(self, stored, place):
        with self._finding(stored, _FOLDERS.get(place, place)) as (client, uids):
            client.move(uids, "INBOX")

    def move(self, stored, place):
        with self._finding(stored) as (client, uids):
            client.move(uids, _made(client, place))

    def copy(self, stored, place):
        with self._finding(stored) as (client, uids):
            client.copy(uids, _made(client, place))

    def mark(self, stored, flag):
        with self._finding(stored) as (client, uids):
            client.add_flags(uids, {"read": "\\Seen", "deleted": "\\Deleted"}[flag])

    def erase(self, stored):
        with self._finding(stored) as (client, uids):
            client.delete_messages(uids)
            client.expunge(uids)

    @contextmanager
    def _finding(self, stored, folder="INBOX"):
        with self.servers.imap(self.address) as client:
            client.select_folder(folder)
            yield client, client.search(["SUBJECT", str(stored["Subject"])])

    def append(self, message, folder="INBOX", flags=(), date=None):
        with self.servers.imap(self.address) as client:
            client.append(folder, raw_of(message), flags, date)

    def file_in_sent(self, message):
        self.append(message, "Sent")

    def sent_folder(self):
        return mails_in(self.servers.maildir(self.address, ".Sent"))

    def received_by(self, address):
        self.settle()
        received = mails_in(self.servers.maildir(address))
        return [each for each in received if self.address in each["From"]]

    @property
    def send_requests(self):
        return self.smtp.attempts

    def lose_next_confirmation(self):
        self.smtp.faults["ACCEPTED"] = SmtpProxy.DROP

    def reveal_last_send(self):
        """Files the last sent mail in Sent, as a server does that makes its own copy late."""
        self.file_in_sent(self.smtp.accepted[-1])

    def connect(self, site):
        pass

    def settle(self):
        eventually(self.servers.is_queue_empty, "Postfix to empty its queue")

    def close(self):
        self.smtp.close()
        self.imap.close()


def _made(client, place):
    delimiter = client.list_folders()[0][1].decode()
    name = _FOLDERS.get(place, place).replace("/", delimiter)
    if not client.folder_exists(name):
        client.create_folder(name)
    return name


class _EmulatedMailbox:
    """A mailbox on the emulator `provider`, which also makes faults."""

    can_lose_confirmation = True

    def __init__(self, provider, kind, **settings):
        self.provider = provider
        self.address = SHOP
        self.settings = {
            "kind": kind,
            "address": SHOP,
            "api_url": provider.url,
            "authorize_url": f"{provider.url}/authorize",
            "token_url": f"{provider.url}/token",
            "poll_seconds": 0.3,
        } | settings

    def connect(self, site):
        store_grants(site)

    def deliver(self, message, **options):
        return self.provider.add(raw_of(message), **options)

    def bring_back(self, stored, place):
        self.move(stored, "inbox")

    def received_by(self, address):
        return self.provider.received_by(address)

    @property
    def send_requests(self):
        return self.provider.count(self.SEND)

    def lose_next_confirmation(self, answer=DROP):
        self.provider.files_sends = False
        self.provider.fail(self.SEND, answer, after_accepting=True)

    def reveal_last_send(self):
        self.provider.file(self.provider.unfiled.pop())

    def close(self):
        self.provider.close()


class GmailMailbox(_EmulatedMailbox):
    SEND, POLL, FETCH = "POST .*/messages/send", "/history", "GET .*/messages/"

    def __init__(self):
        client = {"client_id": gmail.CLIENT_ID, "client_secret": "${GOOGLE_CLIENT_SECRET}"}
        super().__init__(gmail.Gmail(SHOP), "gmail", **client)
        self.secrets = {"GOOGLE_CLIENT_SECRET": gmail.CLIENT_SECRET}
        self.error = gmail.error

    def deliver_to(self, place, message, days_ago=0):
        labels = [] if place == "archive" else [place.upper()]
        return self.deliver(message, labels=labels, days_ago=days_ago)

    def file_in_sent(self, message, **options):
        return self.provider.add(raw_of(message), ["SENT"], **options)

    def sent_folder(self):
        messages = list(self.provider.messages.values())
        return [each.message for each in messages if "SENT" in each.labels]

    def move(self, stored, place):
        labels = {"inbox": ["INBOX"], "archive": [], "drafts": ["DRAFT"]}.get(
            place, [place.upper()]
        )
        self.provider.relabel(stored, add=labels, remove=stored.labels - set(labels))

    def erase(self, stored):
        del self.provider.messages[stored.id]

    def drop_our_marks(self):
        self.provider.keeps_our_header = False

    def close(self):
        super().close()
        assert self.provider.departures == [], "Gmail's discovery document does not allow this."


class OutlookMailbox(_EmulatedMailbox):
    SEND, POLL, FETCH = "POST .*/sendMail", "/delta", "GET .*/messages/AAk"

    def __init__(self):
        provider = graph.Graph(SHOP)
        apps = {"client_id": graph.READ_APP, "send_client_id": graph.SEND_APP}
        super().__init__(provider, "outlook", device_url=f"{provider.url}/devicecode", **apps)
        self.secrets = {}
        self.error = graph.error

    def deliver_to(self, place, message, days_ago=0):
        return self.deliver(message, folder=_GRAPH_FOLDERS.get(place, place), days_ago=days_ago)

    def file_in_sent(self, message, **options):
        return self.provider.add(raw_of(message), "sentitems", **options)

    def sent_folder(self):
        return [each.message for each in list(self.provider.messages) if each.folder == "sentitems"]

    def move(self, stored, place):
        self.provider.move(stored, _GRAPH_FOLDERS.get(place, place))

    def erase(self, stored):
        self.provider.delete(stored)

    def drop_our_marks(self):
        self.provider.keeps_our_marks = False
