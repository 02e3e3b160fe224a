"""A Sayso on its own Dovecot and Postfix, for the benchmarks that need real processes."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sayso.processes.agent.classifier import LocalClassifier
from tests.support.installation import Installation
from tests.support.mail_servers import MailServers, why_unavailable
from tests.support.mailboxes import ServerMailbox
from tests.support.postgres import Postgres
from tests.support.site import Site


def installed(stack, *, postgres=False):
    """Makes an installation, without starting it. All is removed when `stack` closes."""
    if reason := why_unavailable():
        sys.exit(reason)
    LocalClassifier.load()
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    stack.callback((servers := MailServers()).remove)
    url = None
    if postgres:
        stack.callback((server := Postgres(durable=True)).stop)
        url = server.new_database()
    mailbox = stack.enter_context(closing(ServerMailbox(servers).without_proxies()))
    del mailbox.settings["poll_seconds"]
    return stack.enter_context(closing(Installation(Site(folder, mailbox, url))))
