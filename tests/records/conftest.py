import pytest
import stamina

from tests.support.mariadb import MariaDB, find_server


@pytest.fixture(scope="session")
def mariadb(not_quick):
    if find_server() is None:
        pytest.skip("MariaDB is not installed")
    server = MariaDB()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def retries_without_waiting():
    with stamina.set_testing(True, attempts=100, cap=True):
        yield
