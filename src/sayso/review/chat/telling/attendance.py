"""Whether a chat may be pinged: in working hours, and while one of its readers is there."""

from datetime import datetime, timedelta

from sayso.inbound import absences
from sayso.inbound.absences import Absence
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Posts

_LEFT = "left"


class Attendance:
    def __init__(self, audience: Audience, posts: Posts) -> None:
        self._database, self._posts = audience.office.database, posts
        self._hours = audience.office.config.working_hours
        self._reviewer, self._members = audience.reviewer, audience.members
        self._away_until: datetime | None = None
        self.stands_in_for: dict[str, Absence] = {}
        self.is_owed_a_welcome = posts.moment(_LEFT) is not None

    def read_absences(self) -> None:
        now = self._database.now()
        with self._database.read() as connection:
            away = absences.current(connection, now)
        all_are_away = self._members <= away.keys()
        ends = (away[name].until for name in self._members) if all_are_away else ()
        self._away_until = min(ends, default=None)
        self.stands_in_for = {
            name: each
            for name, each in away.items()
            if each.deputy and each.deputy == self._reviewer
        }
        if self._away_until and not self.is_owed_a_welcome:
            self._posts.note_moment(_LEFT, now)
            self.is_owed_a_welcome = True

    def note_welcomed(self) -> None:
        self._posts.note_moment(_LEFT, None)
        self.is_owed_a_welcome = False

    def may_ping(self) -> bool:
        now = self._database.now()
        return not (self._away_until and now < self._away_until) and self._hours.is_open(now)

    def has_had_a_break_since(self, moment: datetime) -> bool:
        now = self._database.now()
        start = self._hours.open_since(now)
        if start and moment < start and not self._hours.is_open(start - timedelta(seconds=1)):
            return True
        return now - moment > timedelta(days=1)  # Even those who keep no hours have slept.
