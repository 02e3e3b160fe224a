import pytest

from tests.support.billing import Billing


@pytest.fixture
def billing(sayso):
    return Billing(sayso)
