"""The daily cap on mails that go to an LLM. The database counts, so all agents share it."""

from datetime import date, datetime

from sqlalchemy import Connection

from sayso.config import Config
from sayso.core import Core
from sayso.gate import alerts
from sayso.inbound.items import Item
from sayso.store import Transaction, marks

_COUNT = "mails given to the model"
_SUBJECT = "the language model"  # No account's name, so every reviewer hears of it.


def is_over(core: Core, item: Item) -> bool:
    """Whether this loan must do without the LLM. A mail is counted at its first try."""
    config = core.config
    if not config.desks[core.desks[item.mailbox].name].uses_model:
        return False
    cap = config.limits.model_mails_per_day
    with core.database.read() as connection:
        count = _count(connection, config.working_hours.day_of(core.database.now()))
    if count > cap or item.tries > 1:
        return count > cap
    with core.database.write() as transaction:
        today = config.working_hours.day_of(transaction.now)
        count = _count(transaction.connection, today) + 1
        marks.put(transaction, _COUNT, f"{today} {count}")
        if count == cap + 1:
            _tell(config, transaction)
    return count > cap


def has_passed(config: Config, alert: alerts.Alert, now: datetime) -> bool:
    return config.working_hours.day_of(alert.raised_at) != config.working_hours.day_of(now)


def _count(connection: Connection, today: date) -> int:
    day, _, count = (marks.get(connection, _COUNT) or "").partition(" ")
    return int(count) if day == str(today) else 0


def _tell(config: Config, transaction: Transaction) -> None:
    message = (
        f"The LLM has had its {config.limits.model_mails_per_day:,} mails for today. Until "
        f"midnight ({config.working_hours.time_zone}) the local model classifies, and templates "
        "word the replies. If this is no flood of spam, raise `limits.model_mails_per_day`."
    )
    alerts.clear_for_account(transaction, _SUBJECT, "model_capped")
    alerts.raise_for_account(transaction, "model_capped", _SUBJECT, message)
