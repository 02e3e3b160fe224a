import pytest

from tests.support.accounts import ACCOUNTS, installed


@pytest.fixture
def database_url(sqlite_url):
    """These are about the providers."""


@pytest.fixture(params=ACCOUNTS)
def account(request):
    yield from installed(request.param, request)
