"""Alerts in one chat. They pass any flood of cards, but a flood of their own is held back."""

from collections import defaultdict, deque
from datetime import datetime, timedelta

from sqlalchemy import select

from sayso.gate import queries
from sayso.gate.alerts import Alert
from sayso.review.chat import render
from sayso.review.chat.people import Audience
from sayso.review.chat.telling.backlog import Backlog
from sayso.review.chat.telling.copies import Copies
from sayso.review.chat.telling.writer import Writer
from sayso.store.tables import alerts

OF_A_KIND_AN_HOUR = 3


class Alarms:
    def __init__(self, audience: Audience, writer: Writer, backlog: Backlog, copies: Copies):
        self._audience, self._database = audience, audience.office.database
        self._writer, self._backlog, self._copies = writer, backlog, copies
        self._lately: dict[str, deque[datetime]] = defaultdict(
            lambda: deque(maxlen=OF_A_KIND_AN_HOUR)
        )

    def tell(self, seq: str) -> None:
        if (alert := self._if_news(seq)) is None:
            return
        lately, now = self._lately[alert.kind], self._database.now()
        if len(lately) == OF_A_KIND_AN_HOUR and now - lately[0] < timedelta(hours=1):
            self._backlog.hold_alert(seq)
        else:
            self._post(alert)
            lately.append(now)

    def show_next(self) -> bool:
        """False if none is held back."""
        while seq := next(iter(self._backlog.alerts), None):
            if alert := self._if_news(seq):
                self._post(alert)
            self._backlog.drop_alert(seq)
            if alert:
                return True
        return False

    def drop_cleared(self) -> None:
        """Clearing an alert leaves no entry in the audit log, so it has to be looked for."""
        with self._database.read() as connection:
            still_open = connection.scalars(select(alerts.c.seq).filter_by(cleared_at=None)).all()
        for seq in self._backlog.alerts.keys() - map(str, still_open):
            self._backlog.drop_alert(seq)

    def _if_news(self, seq: str) -> Alert | None:
        with self._database.read() as connection:
            row = connection.execute(select(alerts).filter_by(seq=int(seq))).first()
            approval = queries.get(connection, row.approval_id or "") if row else None
        if row is None or row.cleared_at or not self._audience.hears_of(row.account):
            return None
        if approval and not self._audience.may_see(approval):  # The alert names its recipient.
            return None
        return None if self._writer.posts.is_told("alert", seq) else Alert(**row._mapping)

    def _post(self, alert: Alert) -> None:
        with self._database.read() as connection:
            approval = queries.get(connection, alert.approval_id or "")
        spans = render.alert(alert, approval, self._audience.office.config.server.url)
        card = next(iter(self._copies.cards(approval.id)), None) if approval else None
        self._writer.once(self._writer.posts.new("alert", str(alert.seq)), spans, under=card)
