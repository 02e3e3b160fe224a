"""Gives each mail and draft its place in a chat's backlog. It makes no network call."""

from sayso.gate import queries
from sayso.gate.status import Status
from sayso.inbound import waiting
from sayso.inbound.items import Item
from sayso.review.chat import actions
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Post, Posts
from sayso.review.chat.standing import Need, Standing, authority_of, standing_of
from sayso.review.chat.telling.agenda import Agenda
from sayso.review.chat.telling.backlog import Backlog, Place
from sayso.review.chat.telling.copies import copy_among

_BATCH = 100


class Sorter:
    def __init__(self, audience: Audience, posts: Posts, backlog: Backlog, agenda: Agenda) -> None:
        self._audience, self._office = audience, audience.office
        self._posts, self._backlog, self._agenda = posts, backlog, agenda
        self._unsorted: dict[str, None] = {}
        self._newly_held: dict[str, Item] = {}

    @property
    def is_behind(self) -> bool:
        return bool(self._unsorted)

    def add(self, subject: str) -> None:
        if subject.startswith(("apr_", "in_")):
            self._unsorted[subject] = None

    def sort_some(self) -> set[str]:
        """Returns what it has looked at."""
        done = set()
        for _ in range(_BATCH):
            if (subject := next(iter(self._unsorted), None)) is None:
                break
            del self._unsorted[subject]
            done.add(subject)
            try:
                self.sort(subject)
            except Exception:  # As a task it is tried again, and its fault is reported.
                self._agenda.add(("sort", subject))
        return done

    def sort(self, subject: str) -> None:
        if subject.startswith("apr_") and not self._is_on_its_own(subject):
            return
        with self._office.database.snapshot() as connection:
            standing = standing_of(self._office.config, connection, subject)
        if standing is None or not self._audience.decides(*standing.authority):
            self._backlog.drop(subject)
            return
        posts = self._posts.of_mail(subject) if standing.item else self._posts.about(subject)
        for post in posts:
            if post.kind == "notice" or (post.kind == "card" and post.is_live):
                self._agenda.add(("notice" if post.kind == "notice" else "card", post.subject))
        if standing.need is Need.STOP:
            self._agenda.add(("warning", subject))
        self._place(standing, posts)

    def note_held(self) -> None:
        """So that these cards are withdrawn unseen, and do not expire."""
        if self._newly_held:
            with self._office.database.write() as transaction:
                for item in self._newly_held.values():
                    waiting.note_held(transaction, item)
            self._newly_held.clear()

    def note_shown(self, standing: Standing) -> None:
        self._newly_held.pop(standing.key, None)
        self._settle(standing, Place.SHOWN)

    def note_listed(self, standing: Standing) -> None:
        self._settle(standing, Place.LISTED)

    def _is_on_its_own(self, approval_id: str) -> bool:
        """Has its copies updated. A reply to a mail is then sorted under that mail's id."""
        with self._office.database.read() as connection:
            approval = queries.get(connection, approval_id)
            if approval is None or not self._audience.decides(*authority_of(approval)):
                return False
            repeated = actions.repeated_by(connection, approval)
        for each in filter(self._posts.about, (approval_id, *repeated)):
            self._agenda.add(("card", each))
        self.add(approval.inbound_id or "")
        return approval.inbound_id is None

    def _place(self, standing: Standing, posts: list[Post]) -> None:
        item, card = standing.item, standing.card
        if standing.need is Need.NOTHING:
            self._backlog.drop(standing.key)
        elif standing.need is Need.COMING:
            self._backlog.note_coming(standing.key)
        elif copy_among(posts, standing):
            self.note_shown(standing)
        elif standing.need is Need.LAPSED or (
            item and standing.stop and item.can_wait_for_the_digest
        ):
            listed = (post.version for post in posts if post.kind == "listed")
            if standing.stop_number in listed:
                self.note_listed(standing)
            else:
                self._backlog.put(standing, Place.FOR_DIGEST)
        else:
            self._backlog.put(standing, Place.HELD)
            if item and card and card.status is Status.PENDING and item.attention is None:
                self._newly_held[item.id] = item

    def _settle(self, standing: Standing, place: Place) -> None:
        if standing.need is Need.LAPSED:  # Nobody waits for it, so one mention is enough.
            self._backlog.drop(standing.key)
        else:
            self._backlog.put(standing, place)
