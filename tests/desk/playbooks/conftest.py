import pytest

from tests.support.playbooks import ShopDesk


@pytest.fixture(scope="module")
def shop():
    return ShopDesk()
