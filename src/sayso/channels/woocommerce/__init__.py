"""`kind: woocommerce`: cancels, readdresses and refunds orders, through the REST API."""

from sayso.channels.orders import ShopSettings
from sayso.channels.setting_types import SecureAddress, SendToken

PERMISSION = "Read/Write"  # Of the key. WooCommerce has no narrower one that may change orders.


class Settings(ShopSettings):
    url: SecureAddress
    """The site, without /wp-json."""
    consumer_key: SendToken
    """A key of the REST API with the permission Read/Write. Only the courier gets it."""
    consumer_secret: SendToken
    """Its secret."""

    @property
    def site(self) -> str:
        return self.url
