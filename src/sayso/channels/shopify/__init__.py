"""`kind: shopify`: cancels, readdresses and refunds orders, through the GraphQL Admin API."""

from typing import Annotated, Any

from pydantic import model_validator

from sayso.channels.orders import ShopSettings
from sayso.channels.setting_types import SecureAddress, SendToken
from sayso.config.section import HeldBy, config_error
from sayso.net.setting_types import ClientId
from sayso.net.shopify.admin import EITHER_CREDENTIAL, ShopName, is_one_credential
from sayso.roles import Role

# The last two show whether a warehouse has been asked to send an order.
SCOPES = (
    "write_orders",
    "read_merchant_managed_fulfillment_orders",
    "read_third_party_fulfillment_orders",
)

_Secret = Annotated[SendToken | None, HeldBy(Role.COURIER)]


class Settings(ShopSettings):
    shop: ShopName
    """The name before .myshopify.com."""
    client_id: ClientId | None = None
    """The id of an app that may change orders. It must not be the app that reads them."""
    client_secret: _Secret = None
    """That app's secret. Only the courier gets it."""
    token: _Secret = None
    """The fixed token of an app made before 2026, in place of `client_id` and `client_secret`."""
    api_url: SecureAddress | None = None
    """Where the API is. By default at the shop."""

    @model_validator(mode="before")
    @classmethod
    def _has_one_credential(cls, given: Any) -> Any:
        """Check the keys as they are written, since only the courier goes on to see the secret."""
        keys = ("token", "client_id", "client_secret")
        if isinstance(given, dict) and not is_one_credential(*map(given.get, keys)):
            raise config_error(EITHER_CREDENTIAL, "token")
        return given

    @property
    def site(self) -> str:
        return self.api_url or f"https://{self.shop}.myshopify.com"
