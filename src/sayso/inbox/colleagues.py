"""Invites colleagues, and removes them with all that they hold."""

from collections.abc import Callable, Collection
from datetime import timedelta

from sqlalchemy import Connection, select

from sayso.config.colleagues import (
    MAX_NAME,
    is_a_name,
    mailbox_lacking,
    mistaken_for,
    shareable,
    tidy_name,
)
from sayso.gate import audit, tokens
from sayso.gate.actor import SERVER, Actor
from sayso.gate.refusal import conflict, forbidden, malformed, not_found
from sayso.gate.tokens import Tokens
from sayso.inbox import conversations, holds
from sayso.inbox.closing import BY_A_MOVE, BY_A_REPLY
from sayso.inbox.services import Services
from sayso.inbox.settings import changes
from sayso.inbox.settings.invitations import (
    COLLEAGUES,
    Invitation,
    Seals,
    invitation_in,
    is_of_a_colleague,
)
from sayso.store import Transaction, tables

INVITATION_LIFETIME = timedelta(days=7)  # Of its link.
MAX_COLLEAGUES = 50


class Colleagues:
    """What the file's reviewers do with colleagues. A link here is the value of a sign-in token."""

    def __init__(self, services: Services, issuer: Tokens, seals: Seals) -> None:
        self._database, self._settings = services.database, services.settings
        self._file = services.settings.file
        self._issuer, self._seals = issuer, seals

    def invite(self, by: Actor, typed_name: str, accounts: Collection[str], link: str) -> None:
        """Make a colleague, whom `link` signs in."""
        self._settings.require_named(by)
        name = tidy_name(typed_name)
        covered = self._covered(by, accounts)
        with self._database.write() as transaction:
            standing = self._settings.as_of(transaction).invitations
            if name in standing:
                fix = "If this is someone else, add their surname or an initial."
                raise malformed("name", "taken", f"{name} is in the team already.", fix)
            self._require_free(transaction.connection, name, standing)
            if len(standing) >= MAX_COLLEAGUES:
                problem = f"There are {MAX_COLLEAGUES} colleagues, which is the most."
                raise conflict("too_many_colleagues", problem, "Remove one first.")
            _take_away(transaction, name, by)  # A restore may have brought something back.
            invitation = Invitation(name=name, accounts=covered, invited_by=by.name)
            self._store(transaction, by, "colleague.invited", invitation)
            self._issuer.issue(transaction, "signin", name, by, INVITATION_LIFETIME, value=link)
        self._settings.refresh()

    def renew_link(self, by: Actor, name: str, link: str) -> None:
        """Let a new link sign a colleague in. Their earlier links stop working."""
        self._settings.require_named(by)
        with self._database.write() as transaction:
            if not (invitation := self._settings.as_of(transaction).invitations.get(name)):
                raise not_found("colleague")
            # Whoever holds the link can decide wherever the inviter can.
            if invitation.invited_by != by.name:
                raise forbidden(f"Only {invitation.invited_by}, who invited {name}, can do this.")
            theirs = (tables.tokens.c.kind == "signin") & (tables.tokens.c.holder == name)
            for token in tokens.active(transaction.connection, transaction.now, theirs):
                Tokens.revoke(transaction, token, by)
            self._issuer.issue(transaction, "signin", name, by, INVITATION_LIFETIME, value=link)

    def may_remove(self, reviewer: Actor, invitation: Invitation) -> bool:
        """Whether the reviewer invited them, owns all of their accounts, or is the file's first."""
        file, name = self._file, reviewer.name
        owns_all = all(name in file.owners_of(each) for each in invitation.accounts)
        is_in_charge = owns_all or name in (invitation.invited_by, file.first_reviewer)
        return name in file.reviewers and is_in_charge

    def remove(self, by: Actor, name: str) -> None:
        """Remove a colleague. One who is gone already is no mistake."""
        self._settings.require_named(by)
        with self._database.write() as transaction:
            if not (invitation := self._settings.as_of(transaction).invitations.get(name)):
                return
            if not self.may_remove(by, invitation):
                raise forbidden(f"{name} has accounts that are not yours.", "Ask who invited them.")
            self._remove(transaction, by, invitation)
        self._settings.refresh()

    def remove_namesakes(self) -> None:
        """Remove each colleague whose name the file has given to a reviewer.

        Their sessions and tokens go by that name, and would become that reviewer's.
        """
        with self._database.read() as connection:
            if not self._namesakes(connection):
                return
        with self._database.write() as transaction:
            for invitation in self._namesakes(transaction.connection):
                self._remove(transaction, SERVER, invitation)
        self._settings.refresh()

    def reseal(self, transaction: Transaction, by: Actor, replace_key: Callable[[], None]) -> None:
        """Have the token key replaced, and seal the invitations that stand with the new one."""
        standing = self._settings.as_of(transaction).invitations
        replace_key()
        for invitation in standing.values():
            self._store(transaction, by, "colleague.resealed", invitation)

    def _covered(self, by: Actor, accounts: Collection[str]) -> tuple[str, ...]:
        theirs = shareable(self._file, by.name)
        if not set(accounts) <= set(theirs):
            raise forbidden("You can invite only to accounts that are your own.")
        if not accounts:
            raise malformed("accounts", "missing", "Tick what they should work on.")
        for account in accounts:
            if mailbox := mailbox_lacking(self._file, account, accounts):
                problem = f"The cards of {account} show mail of {mailbox}."
                raise malformed("accounts", "invalid_value", problem, f"Tick {mailbox} too.")
        return tuple(each for each in theirs if each in accounts)

    def _require_free(self, connection: Connection, name: str, standing: Collection[str]) -> None:
        """Refuse a name that is or was another's. A removed colleague gets theirs back."""
        if not is_a_name(name):
            problem = f"A name starts with a letter, and holds up to {MAX_NAME} Latin letters,"
            raise malformed("name", "invalid_value", f"{problem} digits, spaces and . _ -")
        colleagues = {key[1] for key in changes.newest(connection) if is_of_a_colleague(key)}
        people = tables.tokens.c.kind.in_(("reviewer", "session", "signin", "enrol"))
        holders = connection.scalars(select(tables.tokens.c.holder).where(people).distinct())
        earlier = {*holders, *colleagues} - ({name} & colleagues)
        taken = (*self._file.reviewers, *standing, *self._file.agents, BY_A_MOVE, BY_A_REPLY)
        if other := mistaken_for(name, (*taken, *earlier)):
            problem = f"The name {other} is taken" + (
                "." if other == name else f", and {name} looks too much like it."
            )
            raise malformed("name", "taken", problem, "Add their surname or an initial.")

    def _namesakes(self, connection: Connection) -> list[Invitation]:
        """By the rows and not the marks, since a restore brings a removed one's tokens back too."""
        rows = changes.find(connection, changes.is_below((COLLEAGUES,)))
        newest = {each.key: invitation_in(each) for each in rows}
        return [
            each
            for each in filter(None, newest.values())
            if each.name in self._file.reviewers
            and not each.is_removed
            and self._seals.is_sealed(each)
        ]

    def _remove(self, transaction: Transaction, by: Actor, invitation: Invitation) -> None:
        removed = invitation.model_copy(update={"is_removed": True})
        self._store(transaction, by, "colleague.removed", removed)
        _take_away(transaction, invitation.name, by)
        self._seals.mark_removed(invitation)

    def _store(
        self, transaction: Transaction, by: Actor, action: str, invitation: Invitation
    ) -> None:
        sealed = self._seals.sealed(invitation).model_dump(mode="json")
        changes.add(transaction, by, action, invitation.key, sealed)


def _take_away(transaction: Transaction, name: str, by: Actor) -> None:
    """End every credential under a name, and give back the mail that is assigned to it."""
    connection, inbound, absences = transaction.connection, tables.inbound, tables.absences
    for token in tokens.active(connection, transaction.now):
        if token.person == name:
            tokens.end(transaction, token, by)
    connection.execute(tables.chat_enrolments.delete().filter_by(reviewer=name))
    holds.release(transaction, name)
    connection.execute(absences.delete().filter_by(reviewer=name))
    connection.execute(absences.update().filter_by(deputy=name).values(deputy=None))
    is_theirs = inbound.c.taken_by == name
    for each in conversations.find(connection, is_theirs, conversations.IS_UNFINISHED):
        audit.record(transaction, by, "mail.released", each.id)
    connection.execute(inbound.update().where(is_theirs).values(taken_by=None))
