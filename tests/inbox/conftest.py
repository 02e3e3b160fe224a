import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request):
    """Both databases. In CI, PostgreSQL only for the modules that import `each_database`."""
    return request.getfixturevalue(f"{request.param}_url")
