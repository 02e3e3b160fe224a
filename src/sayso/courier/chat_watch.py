"""Keeps an account that people write to listening, and reports when it cannot."""

from sayso.channels.channel import Carrier
from sayso.core import Core
from sayso.runtime.log import describe
from sayso.store import health


class ChatWatch:
    def __init__(self, core: Core, name: str, carrier: Carrier) -> None:
        self._database = core.database
        self._name = name
        self._carrier = carrier
        self._is_well = False

    def listen(self) -> None:
        try:
            if not self._is_well:
                self._carrier.check()
                health.report(self._database, "account", self._name)
                self._is_well = True
            self._carrier.listen()
        except Exception as error:
            self._is_well = False
            health.report(self._database, "account", self._name, describe(error), ok=False)
            raise
