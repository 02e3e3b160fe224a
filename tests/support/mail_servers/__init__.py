"""A private Dovecot and Postfix on loopback, from which no mail can leave.

Any address at shop.example or customer.example is a user. Submission files no copy in Sent.
"""

import os
import shutil
import smtplib
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from imapclient import IMAPClient

from tests.support.waiting import free_ports

PASSWORD = "sayso-test-password"
_HERE = Path(__file__).parent


def why_unavailable():
    if not all(map(os.path.exists, ("/usr/sbin/postfix", "/usr/lib/dovecot/lmtp"))):
        return "Dovecot and Postfix are not installed"
    if os.geteuid() != 0:
        return "Postfix can only be started by root"
    version = subprocess.run(["/usr/sbin/dovecot", "--version"], capture_output=True, text=True)
    return None if version.stdout.startswith("2.3") else "the fixture is for Dovecot 2.3"


class MailServers:
    def __init__(self):
        # Not pytest's folder: the servers' users must be able to reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-mail-", dir="/tmp"))
        self.imap_port, self.submission_port, self.smtp_port = free_ports(3)
        self.ca_file = self.folder / "tls" / "ca.pem"
        self.start()
        self.tls = ssl.create_default_context(cafile=self.ca_file)

    def start(self):
        ports = {
            "IMAPS_PORT": str(self.imap_port),
            "SUBMISSION_PORT": str(self.submission_port),
            "SMTP_PORT": str(self.smtp_port),
        }
        command = ["bash", _HERE / "up.sh", self.folder]
        subprocess.run(command, env=os.environ | ports, check=True, stdout=subprocess.DEVNULL)

    def stop(self):
        subprocess.run(["bash", _HERE / "down.sh", self.folder], check=True)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def deliver(self, recipient, raw):
        with smtplib.SMTP("127.0.0.1", self.smtp_port, "customer.example") as smtp:
            smtp.sendmail("bounces@customer.example", [recipient], raw)

    @contextmanager
    def imap(self, user):
        with IMAPClient("127.0.0.1", self.imap_port, ssl_context=self.tls) as client:
            client.login(user, PASSWORD)
            yield client

    def set_quota(self, user, rule):
        """Sets a quota such as `storage=10K` or `messages=2`, before the user's first sign-in."""
        users = self.folder / "users"
        users.write_text(f"{users.read_text()}{user}:::::::userdb_quota_rule=*:{rule}\n")
        time.sleep(1.1)  # Dovecot looks at the file once a second at most.

    def maildir(self, user, folder=""):
        return self.folder / "mail" / user / "Maildir" / folder

    def is_queue_empty(self):
        places = ("incoming", "active", "deferred")
        return not any(
            path.is_file()
            for place in places
            for path in (self.folder / "queue" / place).rglob("*")
        )

    def server_tls(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "tls/server.pem", self.folder / "tls/server.key")
        return context
