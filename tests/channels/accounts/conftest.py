import pytest

from tests.support.accounts import ACCOUNTS, installed


@pytest.fixture(params=ACCOUNTS)
def account(request):
    yield from installed(request.param, request)
