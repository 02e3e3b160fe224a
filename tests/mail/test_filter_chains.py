import pytest

from sayso.mail.message import Authentication
from tests.mail.samples import SHOP, mail, read


@pytest.mark.parametrize(
    ("topmost", "second"),
    [("mx.host.example", "mx.host.example/4Bx12"), ("localhost", "mail.shop.example")],
)
def test_a_failure_counts_from_each_of_our_filters(topmost, second):
    raw = f"Authentication-Results: {topmost}; dkim=none\r\n".encode() + mail(
        Authentication_Results=f"{second}; dmarc=fail header.from=home.example"
    )
    assert read(raw, own_addresses=frozenset({SHOP})).authentication is Authentication.FAIL
