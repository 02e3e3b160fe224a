"""What the channels of shops share. Their drafts are the actions of `desk/actions.py`.

`drafter` checks and words an action. `carrier` reads the order again before it is changed.
"""

from abc import abstractmethod

from sayso.channels.setting_types import Timeout
from sayso.config.accounts import AccountSettings


class ShopSettings(AccountSettings):
    # An agent could put any words and amounts on a card. The desk takes them from the order.
    is_open_to_agents = False

    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the shop."""

    @property
    @abstractmethod
    def site(self) -> str:
        """The URL below which the shop's API is."""

    def subject_for(self, order_id: str) -> str:
        """Return the subject of a draft, which binds its approval to this very shop."""
        return f"Order {order_id} at {self.site.removeprefix('https://')}"
