import gc
import os
import shutil
import socket
import sys
import threading

import pytest
import uvicorn
from hypothesis import settings

from sayso import Client
from sayso.errors import SaysoError
from sayso.processes.agent.classifier import LocalClassifier
from sayso.store.migrate import open_database
from tests.support import mail_servers as servers
from tests.support import postgres as postgresql
from tests.support.in_process import InProcess
from tests.support.mailboxes import LocalMailbox, ServerMailbox
from tests.support.receiver import Receiver
from tests.support.site import Site
from tests.support.waiting import eventually

settings.register_profile("sayso", derandomize=True, deadline=None, database=None)
settings.load_profile("sayso")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs all that the tests need, so a skip there hides a fault."""
    report = yield
    if report.skipped and os.environ.get("SAYSO_TESTS_SKIP_NOTHING"):
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "expected to fail"
        if "shared" not in reason:  # Sample mail that is kept outside the repository.
            report.outcome, report.longrepr = "failed", f"CI may not skip: {reason}"
    return report


def pytest_collection_finish():
    gc.freeze()  # Or each collection of garbage walks through every imported library again.


@pytest.fixture(scope="session")
def postgres():
    if postgresql.find_binaries() is None:
        pytest.skip("PostgreSQL is not installed")
    server = postgresql.Postgres()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def mail_servers():
    if reason := servers.why_unavailable():
        pytest.skip(reason)
    running = servers.MailServers()
    yield running
    running.remove()


@pytest.fixture(scope="session")
def language_model():
    """The real classifier, which also leaves its base model cached for the agent process."""
    try:
        return LocalClassifier.load()
    except SaysoError as error:
        pytest.skip(f"the base model is not available: {error}")


@pytest.fixture(scope="session")
def linux():
    if sys.platform != "linux":
        pytest.skip("this looks at processes through /proc")


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "sayso.db"
    open_database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def sqlite_url(tmp_path, migrated_sqlite):
    """None, as in a config that names no database."""
    (tmp_path / "state").mkdir()
    shutil.copy(migrated_sqlite, tmp_path / "state")


@pytest.fixture
def postgresql_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop(url)


@pytest.fixture
def database_url(request):
    """SQLite, unless the test names its databases: see support/databases.py."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_url")


@pytest.fixture
def mailbox(tmp_path):
    return LocalMailbox(tmp_path)


@pytest.fixture
def server_mailbox(mail_servers):
    mailbox = ServerMailbox(mail_servers)
    yield mailbox
    mailbox.close()


@pytest.fixture
def site(tmp_path, mailbox, database_url):
    return Site(tmp_path, mailbox, database_url)


@pytest.fixture
def local_site(tmp_path):
    """For what no database has a say in."""
    return Site(tmp_path, LocalMailbox(tmp_path))


@pytest.fixture
def sayso(site):
    running = InProcess(site)
    yield running
    running.close()


@pytest.fixture
def gate(tmp_path, mailbox, sqlite_url):
    """For what no database has a say in."""
    running = InProcess(Site(tmp_path, mailbox))
    yield running
    running.close()


@pytest.fixture
def served(gate, monkeypatch):
    """The same on a real port, with the agent's address and token in the environment."""

    async def present_app(scope, receive, send):  # A restart makes another.
        await gate.app(scope, receive, send)

    settings = uvicorn.Config(present_app, log_config=None, lifespan="off")
    web = uvicorn.Server(settings)
    listener = socket.create_server(("127.0.0.1", gate.site.port))
    thread = threading.Thread(target=web.run, args=([listener],))
    thread.start()
    eventually(lambda: web.started)
    gate.url = f"http://127.0.0.1:{gate.site.port}"
    monkeypatch.setenv("SAYSO_URL", gate.url)
    monkeypatch.setenv("SAYSO_TOKEN", gate.bot.token)
    yield gate
    web.should_exit = web.force_exit = True
    thread.join()


@pytest.fixture
def client(served):
    with Client() as opened:
        yield opened


@pytest.fixture
def receiver():
    listening = Receiver()
    yield listening
    listening.close()
