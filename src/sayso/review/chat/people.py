"""Who reads a chat, whether they are at work, and which chat account is which reviewer."""

import hmac
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product

from sqlalchemy import bindparam, select

from sayso.errors import ConfigError
from sayso.gate import audit, tokens
from sayso.gate.actor import CONSOLE, Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import forbidden
from sayso.inbox import absences
from sayso.inbox.absences import Absence
from sayso.inbox.server_services import ServerServices
from sayso.review.chat.adapter import ChatAdapter
from sayso.review.chat.posts import Posts
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import chat_enrolments

CODE_LIFETIME = timedelta(minutes=60)

_LEFT = "left"  # The name of the moment at which the last reader of a chat went away.
_ENROLLED = Compiled(
    select(chat_enrolments).where(chat_enrolments.c.surface == bindparam("surface"))
)


@dataclass(frozen=True)
class Audience:
    """Who reads a chat: one reviewer, or with None the team's group."""

    services: ServerServices
    reviewer: str | None

    def decides(self, account: str, desk: str | None, creator: Actor | None = None) -> bool:
        if self.reviewer is None:
            return self.services.policy.is_for_the_team(account, creator)
        return self.services.policy.may_decide(
            Actor("reviewer", self.reviewer), account, desk, creator
        )

    def may_see(self, approval: Approval) -> bool:
        """Say whether they may be told of a draft. A group is not, if it is a person's own."""
        account, policy = approval.draft.account, self.services.policy
        is_personal = self.reviewer is None and self.services.config.is_personal(account)
        return not is_personal or policy.is_for_the_team(account, approval.creator)

    def is_notified_of(self, subject: str) -> bool:
        if self.reviewer is None:
            accounts = self.services.policy.accounts_behind(subject)
            return not accounts or not all(map(self.services.config.has_owners, accounts))
        return self.services.policy.is_notified_of(Actor("reviewer", self.reviewer), subject)

    @property
    def accounts(self) -> list[str]:
        return list(filter(self.is_notified_of, self.services.config.channels))

    @property
    def members(self) -> frozenset[str]:
        """The reviewer or, for a group, all who may approve something in it."""
        if self.reviewer:
            return frozenset([self.reviewer])
        config = self.services.config
        teams = (
            config.approvers_of(account, desk, agent)
            for account in self.accounts
            for desk, agent in ((config.desk_of(account), None), *product([None], config.agents))
        )
        return frozenset().union(*teams)


class Availability:
    """Whether a chat may be pinged: in working hours, and while one of its readers is there."""

    def __init__(self, audience: Audience, posts: Posts) -> None:
        self._database, self._posts = audience.services.database, posts
        self._hours = audience.services.config.working_hours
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


class People:
    """Matches chat accounts to reviewers: by the config, or else by a one-time code."""

    def __init__(self, services: ServerServices, adapter: ChatAdapter) -> None:
        self._services, self._adapter = services, adapter
        if len(set(adapter.accounts.values())) < len(adapter.accounts):
            raise ConfigError(f"Two reviewers have one {adapter.name} id. Give each their own.")

    def accounts(self) -> dict[str, str]:
        """Return the chat account of each reviewer who is still in the config."""
        configured = self._adapter.accounts
        with self._services.database.read() as connection:
            rows = _ENROLLED.rows(connection, {"surface": self._adapter.name})
        enrolled = {
            row["reviewer"]: row["account"]
            for row in rows
            if row["reviewer"] in self._services.config.reviewers
            and row["account"] not in configured.values()
            and self._is_sealed(row["reviewer"], row["account"], row["seal"])
        }
        return enrolled | dict(configured)

    def reviewer_with(self, account: str) -> Actor | None:
        names = (name for name, theirs in self.accounts().items() if theirs == account)
        return next((Actor("reviewer", name) for name in names), None)

    def new_code(self, reviewer: str, made_with: str | None = None) -> str:
        if reviewer in self._adapter.accounts:
            problem = f"{reviewer} has a {self._adapter.name} id in the config."
            raise ConfigError(f"{problem} Remove it there to enrol another account.")
        # The bare digits of a token, since a Telegram link holds only 64 characters.
        token = self._services.issue_token("enrol", reviewer, CODE_LIFETIME, made_with)
        return "".join(token.split("_")[1:])

    def enrol(self, code: str, account: str) -> str:
        """Use the code up, and return its reviewer. Their earlier account stops counting."""
        services, known = self._services, self.reviewer_with(account)
        with services.database.write() as transaction:
            text = f"sayso_{code[:16]}_{code[16:]}"
            token = services.tokens.identify(
                transaction.connection, text, ["enrol"], transaction.now
            )
            if token is None or token.holder not in services.config.reviewers:
                raise forbidden("This code is used or too old.", "Run `sayso enrol` for a new one.")
            if known and known != token.actor:
                raise forbidden(f"This account is already that of {known.name}.")
            if token.holder in self._adapter.accounts:
                raise forbidden(f"The config names the account of {token.holder}.")
            services.tokens.revoke(transaction, token, token.actor)
            key = {"surface": self._adapter.name, "reviewer": token.holder}
            row = key | {"account": account, "seal": self._seal(token.holder, account)}
            _end_enrolment(transaction, key, token.actor)
            transaction.connection.execute(
                chat_enrolments.insert().values(**row, token_id=token.id)
            )
            audit.record(transaction, token.actor, "chat.enrolled", token.id, **key, chat=account)
        return token.holder

    def forget(self, reviewer: str, by: Actor = CONSOLE) -> bool:
        key = {"surface": self._adapter.name, "reviewer": reviewer}
        with self._services.database.write() as transaction:
            if not _end_enrolment(transaction, key, by):
                return False
            audit.record(transaction, by, "chat.forgotten", reviewer, **key)
        return True

    def _is_sealed(self, reviewer: str, account: str, seal: object) -> bool:
        return hmac.compare_digest(str(seal).encode(), self._seal(reviewer, account).encode())

    def _seal(self, reviewer: str, account: str) -> str:
        return self._services.tokens.seal("enrolment", [self._adapter.name, reviewer, account])


def sign_in_link_for(services: ServerServices, reviewer: str, account: str) -> str:
    """Make a link whose session ends with the enrolment of the chat account that asks for it."""
    enrolment = select(chat_enrolments.c.token_id).filter_by(reviewer=reviewer, account=account)
    with services.database.read() as connection:
        made_with = connection.scalar(enrolment)
    return services.sign_in_link(reviewer, made_with)


def _end_enrolment(transaction: Transaction, key: dict[str, str], by: Actor) -> bool:
    """Remove an enrolment with the credentials that it made. False if there was none."""
    removal = chat_enrolments.delete().filter_by(**key).returning(chat_enrolments.c.token_id)
    removed = transaction.connection.scalars(removal).all()
    for token_id in filter(None, removed):
        tokens.end_made_with(transaction, token_id, by)
    return bool(removed)
