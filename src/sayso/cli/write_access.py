"""What `init` and `doctor` say of the credential with which the courier changes orders."""

from pydantic import SecretStr

from sayso.channels import shopify, woocommerce
from sayso.config import Config
from sayso.config.section import Section
from sayso.errors import ConfigError

# By the kind of a shop's source, which is also that of its account.
NEEDED = {
    "shopify": f"a second Shopify app, with the scopes {', '.join(shopify.SCOPES)}",
    "woocommerce": f"a second WooCommerce key, with the permission {woocommerce.PERMISSION}",
}


def how_to_connect(kind: str, desk: str) -> str:
    """Says that actions are off, and what switches them on."""
    return (
        "Actions are off, so you cancel, readdress and refund orders in the shop yourself. To "
        f"have Sayso do it once you approve, make {NEEDED[kind]}. Add it under `accounts` with "
        f"`kind: {kind}`, and name that account in `desks.{desk}.actions`: see docs/shops.md."
    )


def unconnected_shops(config: Config, desk: str) -> list[str]:
    """Says how to connect each kind of shop that a desk without actions reads."""
    settings = config.desks[desk]
    kinds = {config.records[each].kind for each in settings.records} & NEEDED.keys()
    return [] if settings.actions else [how_to_connect(kind, desk) for kind in sorted(kinds)]


def require_write_credentials_differ(server: Config, courier: Config) -> None:
    """Raises if a shop's account writes with a credential that the server holds for reading."""
    for name, account in courier.accounts.items():
        for source, settings in server.records.items():
            if account.kind in NEEDED and _secrets(account) & _secrets(settings):
                raise ConfigError(
                    f"accounts.{name}: this is the credential of records.{source}, with which the "
                    f"server could change orders unasked. Make {NEEDED[account.kind]}, and let "
                    "the first only read."
                )


def _secrets(settings: Section) -> set[SecretStr]:
    return {each for each in vars(settings).values() if isinstance(each, SecretStr) and each}
