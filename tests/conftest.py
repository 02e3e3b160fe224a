"""The fixtures that any test may use. One that needs a program skips the test without it."""

import gc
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
from tests.support.billing import Billing
from tests.support.databases import sharing_compiled_statements
from tests.support.in_process import InProcess
from tests.support.mailboxes import LocalMailbox, ServerMailbox
from tests.support.receiver import Receiver
from tests.support.site import Site
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.runs"]

settings.register_profile("sayso", derandomize=True, deadline=None, database=None)
settings.load_profile("sayso")


def pytest_collection_finish():
    gc.freeze()  # Or each collection of garbage walks through every imported library again.


@pytest.fixture(scope="session", autouse=True)
def _statements_compiled_once():
    with sharing_compiled_statements():
        yield


@pytest.fixture(scope="session")
def not_quick(pytestconfig):
    if pytestconfig.option.quick:
        pytest.skip("--quick starts no server and loads no model")


@pytest.fixture(scope="session")
def postgres(not_quick):
    if postgresql.find_binaries() is None:
        pytest.skip("PostgreSQL is not installed")
    server = postgresql.Postgres()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def mail_servers(not_quick):
    if reason := servers.why_unavailable():
        pytest.skip(reason)
    running = servers.MailServers()
    yield running
    running.remove()


@pytest.fixture(scope="session")
def language_model(not_quick):
    """The real classifier, which also leaves its base model cached for the agent process."""
    try:
        return LocalClassifier.load()
    except SaysoError as error:
        pytest.skip(f"the base model is not available: {error}")


@pytest.fixture(scope="session")
def linux():
    if sys.platform != "linux":
        pytest.skip("they look at processes through /proc")


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "sayso.db"
    open_database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def sqlite_url(tmp_path, migrated_sqlite):
    """Puts a migrated database into the state folder. Its URL is None, as a config names none."""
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
    """A site with a Maildir and no database yet, whatever its folder makes of `site`."""
    return Site(tmp_path, LocalMailbox(tmp_path))


@pytest.fixture
def sayso(site):
    """The server, the courier and the agent in this process, stepped by the test."""
    running = InProcess(site)
    yield running
    running.close()


@pytest.fixture
def gate(sayso):
    """Sayso as an outside agent meets it."""
    return sayso


@pytest.fixture
def served(gate, monkeypatch):
    """The gate on a real port, with the agent's address and token in the environment."""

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


@pytest.fixture
def billing(sayso):
    billing = Billing(sayso)
    billing.start()
    return billing
