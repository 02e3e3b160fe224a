"""Brings up what was held back: on request, or one by one while the backlog is small."""

from contextlib import suppress

from sayso.gate.actor import SERVER
from sayso.gate.refusal import Refusal
from sayso.inbound import items, waiting
from sayso.inbound.items import Attention
from sayso.review.chat import requests
from sayso.review.chat.message import Span
from sayso.review.chat.people import Audience
from sayso.review.chat.requests import Request, Wanted
from sayso.review.chat.standing import Need, Standing, standing_of
from sayso.review.chat.telling.alarms import Alarms
from sayso.review.chat.telling.backlog import Backlog
from sayso.review.chat.telling.copies import Copies
from sayso.review.chat.telling.sorter import Sorter
from sayso.review.chat.telling.writer import Writer

_HAVE_A_VIEW = (Need.CARD, Need.STOP, Need.EXPIRED, Need.LAPSED)


class Showing:
    def __init__(
        self,
        audience: Audience,
        writer: Writer,
        backlog: Backlog,
        sorter: Sorter,
        copies: Copies,
        alarms: Alarms,
    ) -> None:
        self._audience, self._office, self._writer = audience, audience.office, writer
        self._backlog, self._sorter, self._copies, self._alarms = backlog, sorter, copies, alarms

    def single(self, key: str) -> None:
        standing = self._standing(key)
        if standing and _may_need_a_fresh_card(standing) and self._make_card(key):
            self._backlog.note_coming(key)
        elif standing and standing.need in (Need.CARD, Need.STOP, Need.EXPIRED):
            self._copies.show(standing)
            self._sorter.note_shown(standing)
        else:  # Whatever becomes of it, the audit log brings it back.
            self._backlog.drop(key)

    def requested(self, request: Request) -> bool:
        """False if it is still being made."""
        standing = self._standing(request.key)
        if standing and _may_need_a_fresh_card(standing):
            with suppress(Refusal):  # They may have lost the right since they asked.
                self._office.stops.make_card(request.key, request.by)
            standing = self._standing(request.key)
        if standing and standing.item and standing.item.joined_to:
            self._ask(request, standing.item.joined_to)
        elif standing and standing.need in _HAVE_A_VIEW:
            self._copies.show(
                standing, request.post.posted_at if request.wanted is Wanted.SHOW else None
            )
            self._sorter.note_shown(standing)
        return standing is None or standing.need is not Need.COMING

    def next(self, request: Request, asked_for: set[str]) -> None:
        if self._alarms.show_next():
            return
        may_decide = self._office.policy.may_decide
        for entry in self._backlog.held():
            if entry.key not in asked_for and may_decide(request.by, *entry.authority):
                self._ask(request, entry.key)
                return
        self._writer.say([Span(f"Nothing more is held back for {request.by.name}.")])

    def _ask(self, cause: Request, key: str) -> None:
        requests.ask(self._office, self._writer.posts, cause.by, Wanted.OUTCOME, key)

    def _make_card(self, item_id: str) -> bool:
        office = self._office
        with office.database.write() as transaction:
            item = items.get(transaction.connection, item_id)
            return (
                item is not None
                and waiting.is_staffed(
                    office, transaction.connection, item.mailbox, transaction.now
                )
                and waiting.make_card(office, transaction, item, SERVER)
            )

    def _standing(self, key: str) -> Standing | None:
        with self._office.database.snapshot() as connection:
            standing = standing_of(self._office.config, connection, key)
        return standing if standing and self._audience.decides(*standing.authority) else None


def _may_need_a_fresh_card(standing: Standing) -> bool:
    was_held = standing.item is not None and standing.item.attention is Attention.HELD
    return standing.need is Need.WAITING or (standing.need is Need.CARD and was_held)
