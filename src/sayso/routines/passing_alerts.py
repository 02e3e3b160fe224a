"""Clears the alerts that end by themselves."""

from sayso.core import Core
from sayso.gate import alerts
from sayso.inbound import model_cap
from sayso.routines import outages

_HAS_PASSED = {"outage": outages.has_passed, "model_capped": model_cap.has_passed}


def clear(core: Core) -> None:
    with core.database.read() as connection:
        raised = alerts.open_alerts(connection)
    for alert in raised:
        has_passed = _HAS_PASSED.get(alert.kind)
        if has_passed and has_passed(core.config, alert, core.database.now()):
            with core.database.write() as transaction:
                alerts.clear(transaction, alert)
