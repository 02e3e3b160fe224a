import pytest


@pytest.fixture
def database_url(request):
    """SQLite, but for a test that names both databases."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_url")
