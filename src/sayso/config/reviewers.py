"""The keys about reviewers: who they are, their chats, their working hours and their digest."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cached_property
from importlib.util import find_spec
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, model_validator

from sayso.config.section import (
    EmailAddress,
    HeldBy,
    Name,
    Scope,
    Section,
    WebAddress,
    config_error,
    did_you_mean,
)
from sayso.errors import how_to_install
from sayso.roles import Role


def _matching(pattern: str, fix: str) -> AfterValidator:
    """A validator that requires a pattern, and otherwise gives `fix` as the message."""

    def check(value: str | SecretStr | None) -> str | SecretStr | None:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if text and not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(fix)
        return value

    return AfterValidator(check)


_SERVER = HeldBy(Role.SERVER)
_TOKEN = _matching(r"[\w:.-]{1,500}", "this is not a token. Copy it again, without spaces")
_SECRET = _matching(r"[\w-]{16,256}", "write 16 to 256 letters, digits, _ and -")
_MEMBER = _matching(r"[UW][A-Z0-9]{2,30}", "write a member ID, such as U012AB3CD, not a name")
_CHANNEL = _matching(r"[CG][A-Z0-9]{2,30}", "write a channel ID, such as C012AB3CD, not a name")


class ReviewerSettings(Section):
    telegram_id: int | None = Field(default=None, gt=0)
    """Their numeric Telegram id, in place of `sayso enrol`."""
    slack_id: Annotated[str | None, _MEMBER] = None
    """Their Slack member ID, such as U012AB3CD, in place of `sayso enrol`."""
    email: EmailAddress | None = None
    """Where their daily digest is mailed."""


class Colleague(ReviewerSettings):
    """A reviewer who was invited in the browser. The file cannot name one."""

    accounts: tuple[str, ...]
    invited_by: str


class ChatSettings(Section):
    digest_minutes: float = Field(default=60, gt=0, le=7 * 24 * 60)
    """How long mail that can wait is collected before the chat lists it."""
    summary_above: int = Field(default=5, ge=1, le=1000)
    """With more open cards and stop notices than this, the chat shows one summary."""


class TelegramSettings(ChatSettings):
    token: Annotated[SecretStr, _SERVER, _TOKEN]
    """The review bot's token, from BotFather."""
    api_url: WebAddress = "https://api.telegram.org"
    """Where the Bot API is."""
    group_id: int | None = Field(default=None, lt=0)
    """A team group that gets the cards. It is a negative number."""
    webhook_url: WebAddress | None = None
    """Where Telegram posts updates. Without it, Sayso asks for them."""
    webhook_secret: Annotated[SecretStr | None, _SERVER, _SECRET] = None
    """Proves that a post to `webhook_url` is Telegram's."""

    @model_validator(mode="after")
    def _a_webhook_has_a_secret(self, info: ValidationInfo) -> Self:
        sees_secret = isinstance(info.context, Scope) and info.context.role is Role.SERVER
        if sees_secret and bool(self.webhook_url) != bool(self.webhook_secret):
            raise config_error("a webhook needs 'webhook_url' and 'webhook_secret'. Set both.")
        return self


class SlackSettings(ChatSettings):
    bot_token: Annotated[SecretStr, _SERVER, _TOKEN]
    """The review app's bot token, which starts with xoxb-."""
    app_token: Annotated[SecretStr, _SERVER, _TOKEN]
    """Its app-level token for Socket Mode, which starts with xapp-."""
    api_url: WebAddress = "https://slack.com/api"
    """Where the Web API is."""
    channel_id: Annotated[str | None, _CHANNEL] = None
    """A team channel that gets the cards, such as C012AB3CD."""

    @model_validator(mode="after")
    def _the_extra_is_installed(self) -> Self:
        if find_spec("slack_sdk") is None:
            raise config_error(f"this needs the `slack` extra. {how_to_install('slack')}")
        return self


# --- Working hours

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_CLOSED_DAYS = 1000

_DASH = re.compile(r"\s*[-–]\s*")
_LOOK_AHEAD_DAYS = 400

_Span = tuple[timedelta, timedelta]  # From midnight. The end may lie in the next day.


def _weekdays(text: str) -> list[int]:
    """Parse "mon-fri" or "mon, wed" into day numbers. Monday is 0."""
    found: list[int] = []
    for part in text.lower().split(","):
        ends = [
            [n for n, day in enumerate(DAYS) if len(word) > 2 and day.startswith(word)]
            for word in _DASH.split(part.strip())
        ]
        if len(ends) > 2 or not all(ends):
            raise ValueError("write days such as mon-fri, sat or 'mon, wed'")
        first, last = ends[0][0], ends[-1][0]
        found += ((first + n) % 7 for n in range((last - first) % 7 + 1))
    return found


def _time_of_day(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,2})(?:[:.]([0-5][0-9]))?", text.strip())
    since_midnight = timedelta(hours=int(match[1]), minutes=int(match[2] or 0)) if match else None
    if since_midnight is None or since_midnight > timedelta(days=1):
        raise ValueError("write times on the 24-hour clock, such as 08:30")
    return since_midnight


def _spans(text: str) -> list[_Span]:
    """Parse "09:00-12:00, 13:00-17:00" into times since midnight."""
    found = []
    for part in text.split(","):
        if len(ends := _DASH.split(part)) != 2:
            raise ValueError("write hours such as 09:00-17:00, or '09:00-12:00, 13:00-17:00'")
        start, end = map(_time_of_day, ends)
        if end <= start and start < timedelta(hours=12):  # "9-5" is no night shift.
            raise ValueError("it ends before it starts. Use the 24-hour clock, as in 09:00-17:00")
        found.append((start, end if end > start else end + timedelta(days=1)))
    return found


def _is_a_week(days: dict[str, str]) -> dict[str, str]:
    for weekdays, spans in days.items():
        _weekdays(weekdays)
        _spans(spans)
    return days


def _is_a_time(text: str) -> str:
    _time_of_day(text)
    return text


def _is_a_zone(name: str) -> str:
    if name != "UTC" and name not in (known := available_timezones()):
        raise ValueError(
            f"write a zone such as Europe/Berlin.{did_you_mean(name, known, 0.6)}".rstrip(".")
        )
    return name


class WorkingHours(Section):
    time_zone: Annotated[str, AfterValidator(_is_a_zone)] = "UTC"
    """Such as Europe/Berlin. Also the zone of absences, the digest and daily caps."""
    days: Annotated[dict[str, str], AfterValidator(_is_a_week)] = {}
    """Hours by day, as in `mon-fri: 09:00-17:00`. Without it, every hour is a working hour."""
    closed_on: tuple[date, ...] = Field(default=(), max_length=MAX_CLOSED_DAYS)
    """Days without work, such as 2027-01-01."""

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone)

    def is_open(self, moment: datetime) -> bool:
        """Whether people are at work at this moment."""
        if self.days:
            return self.open_since(moment) is not None
        return self.day_of(moment) not in self.closed_on

    def open_since(self, moment: datetime) -> datetime | None:
        """When the stretch of work began that `moment` lies in."""
        return next(
            (start for start, end in self._stretches(moment, 2) if start <= moment < end), None
        )

    def next_opening(self, moment: datetime) -> datetime | None:
        starts = (start for start, _ in self._stretches(moment, _LOOK_AHEAD_DAYS))
        return next((start for start in starts if start > moment), None)

    def _stretches(self, moment: datetime, days: int) -> Iterator[tuple[datetime, datetime]]:
        """The stretches of work, from the day before on, whose night shift may still run."""
        yesterday = self.day_of(moment) - timedelta(days=1)
        for day in (yesterday + timedelta(days=n) for n in range(days)):
            if day not in self.closed_on:
                midnight = self.start_of(day)
                yield from ((midnight + a, midnight + b) for a, b in self.week[day.weekday()])

    @cached_property
    def week(self) -> list[list[_Span]]:
        """The stretches of work of each day, from Monday on."""
        week: list[list[_Span]] = [[] for _ in DAYS]
        for weekdays, spans in (self.days or {"mon-sun": "0-24"}).items():
            for day in _weekdays(weekdays):
                week[day] = sorted(_spans(spans))
        return week


class DigestSettings(Section):
    daily: bool = True
    """Whether there is a daily digest."""
    at: Annotated[str, AfterValidator(_is_a_time)] = "08:00"
    """Its time of day, in `working_hours.time_zone`."""
    mail_from: Name | None = None
    """The mailbox that sends it to reviewers with an `email`. Without it, none is mailed."""

    @property
    def time_of_day(self) -> timedelta:
        return _time_of_day(self.at)

    def last_due(self, hours: WorkingHours, now: datetime) -> datetime:
        """The last time, up to `now`, at which a digest was due."""
        today = hours.start_of(hours.day_of(now)) + self.time_of_day
        return today if today <= now else today - timedelta(days=1)
