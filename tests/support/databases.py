"""Which databases a test runs on. It is SQLite, unless the test or its folder asks for both."""

import pytest

DATABASES = ["sqlite", "postgresql"]

both_databases = pytest.mark.parametrize("database_url", DATABASES, indirect=True)


@pytest.fixture(name="database_url", params=DATABASES)
def each_database(request):
    """Import it into a module or a conftest.py to run all its tests on both databases."""
    return request.getfixturevalue(f"{request.param}_url")
