"""Which databases a test runs on. It is SQLite, unless the test or its folder asks for both."""

from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

DATABASES = ["sqlite", "postgresql"]

both_databases = pytest.mark.parametrize("database_url", DATABASES, indirect=True)


@pytest.fixture(name="database_url", params=DATABASES)
def each_database(request):
    """Import it into a module or a conftest.py to run all its tests on both databases."""
    return request.getfixturevalue(f"{request.param}_url")


@contextmanager
def sharing_compiled_statements():
    """Gives all engines one cache of SQL, since each test would compile the same statements."""
    cache = _StatementCache()

    def use_the_cache(connection):
        connection.execution_options(compiled_cache=cache)

    event.listen(Engine, "engine_connect", use_the_cache)
    yield
    event.remove(Engine, "engine_connect", use_the_cache)


class _StatementCache:
    """SQLAlchemy's keys begin with the engine's own dialect object, for which this takes a name."""

    def __init__(self):
        self._compiled = {}

    def get(self, key):
        return self._compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        self._compiled[key[0].name, *key[1:]] = compiled
