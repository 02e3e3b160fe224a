import pytest


@pytest.fixture
def database_url(request):
    """SQLite, but for a test that names its databases: these are about the providers."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_url")
