"""What the emulators of shops share: a second credential that writes, and a list of the writes."""

from dataclasses import dataclass
from decimal import Decimal

from tests.support.emulators.json_api import RecordSystem

WRITE_SECRET = "s3cret-that-writes"


@dataclass(frozen=True)
class Write:
    kind: str  # "cancel", "address_change", or "refund" whenever money moves.
    order_number: str
    amount: Decimal | None = None
    mark: str = ""  # The note or reason that came with it.


class Shop(RecordSystem):
    """A subclass gives `account_settings`, and `WRITES`, the pattern of its writes for `fail`."""

    def __init__(self):
        super().__init__()
        self.writes = []  # Those that were applied.
        self.mailed = []  # The number of the order, for each mail that the shop sent a customer.

    def order(self, own_id):
        """The order as the API shows it, or None."""
        found = (self._shown(*each) for each in self.newest_first() if each[0] == int(own_id))
        return next(found, None)

    def alter(self, number, **fields):
        self.altered[number] = self.altered.get(number, {}) | fields

    def record(self, *write):
        self.writes.append(Write(*write))
