"""Who may see and decide an approval, and for how long. It follows the config as it is now."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, false

from sayso.config import Config
from sayso.config.policy import AgentSettings, StandingRule
from sayso.gate.actor import Actor
from sayso.gate.alerts import source_in
from sayso.gate.approval import Approval, Proposal
from sayso.gate.draft import Draft
from sayso.gate.queries import owned_by
from sayso.gate.refusal import Refusal, forbidden, not_found
from sayso.gate.status import Status
from sayso.store.tables import approvals

DIGEST = Actor("system", "digest")  # Who drafts the mailed digest. No token stands for it.

_NO_BOUNDS = AgentSettings()


class Policy:
    """Answers questions of permission from the config. The `require_` methods raise `Refusal`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.send_within = timedelta(minutes=config.outbound_messages.send_within_minutes)
        self.reconcile_for = timedelta(minutes=config.outbound_messages.reconcile_minutes)

    def follow(self, config: Config) -> None:
        """Answer from this config from now on, since its live settings have changed."""
        self._config = config

    def permissions_of(self, actor: Actor) -> AgentSettings:
        """An agent's permissions. Anyone else, and an agent not in the config, has no bounds."""
        return self._config.agents.get(_agent(actor) or "", _NO_BOUNDS)

    def drafts_per_minute(self, actor: Actor) -> int:
        return self.permissions_of(actor).drafts_per_minute or self._config.limits.drafts_per_minute

    def usable_by(self, actor: Actor) -> list[str]:
        """The accounts from which someone may draft."""
        if actor.kind != "agent":
            return self.accounts_of(actor)
        may_use, channels = self.permissions_of(actor).may_use, self._config.channels
        reached = filter(self._config.is_open_to_agents, self.within_reach(actor))
        return [name for name in reached if may_use(name, channels[name], actor.person)]

    def within_reach(self, agent: Actor) -> list[str]:
        """The accounts that an agent can reach: all, or those of the person it acts for."""
        if agent.person:
            return self.accounts_of(Actor("reviewer", agent.person))
        return list(self._config.channels)

    def standing_rule(self, proposal: Proposal, recipients: Collection[str]) -> StandingRule | None:
        """The standing rule that covers this draft and all its recipients, if one does."""
        auto_send, draft = self._config.outbound_messages.auto_send, proposal.draft
        # An account with owners is theirs alone, so a rule covers it only by its name.
        accounts = (
            [draft.account] if self._config.has_owners(draft.account) else [draft.account, None]
        )
        for rule in auto_send.rules if auto_send.enabled and not proposal.needs_a_person else ():
            if (
                (rule.agent, rule.channel) == (_agent(proposal.creator), draft.channel)
                and rule.account in accounts
                and {each.lower() for each in recipients} == {rule.recipient.lower()}
            ):
                return rule
        return None

    def digest_rule(self, draft: Draft, reviewer: str) -> Actor:
        """The rule that approves a digest.

        Refuses any draft but one from `digest.mail_from` to the reviewer's `email` alone.
        """
        config = self._config
        address = config.reviewers[reviewer].email if reviewer in config.reviewers else None
        if config.digest.daily and draft.account == config.digest.mail_from:
            copies = {*draft.details.get("cc", ()), *draft.details.get("bcc", ())}
            others = copies - {config.mailboxes[draft.account].address}
            if draft.recipient_id == address and not others and not draft.attachments:
                return Actor("rule", DIGEST.name)
        raise forbidden("A digest goes from `digest.mail_from` to a reviewer's `email` alone.")

    def lifetime(self, desk: str | None) -> timedelta:
        """How long a card waits for a decision."""
        desks = self._config.desks
        of_desk = desks[desk].approval_ttl_minutes if desk in desks else None
        return timedelta(minutes=of_desk or self._config.outbound_messages.approval_ttl_minutes)

    def is_searching_for(self, approval: Approval, now: datetime) -> bool:
        """Whether an unknown send may yet be found, so that nobody may call it unsent."""
        has_a_search = approval.status is Status.SEND_UNKNOWN and approval.due_at is not None
        return has_a_search and now < approval.changed_at + self.reconcile_for

    def accounts_of(self, actor: Actor) -> list[str]:
        """The accounts whose mail and drafts a person may read."""
        return [account for account in self._config.channels if self.owns(actor, account)]

    def owns(self, actor: Actor, account: str) -> bool:
        return actor.kind == "reviewer" and actor.name in self._config.owners_of(account)

    def may_decide(
        self, actor: Actor, account: str, desk: str | None, creator: Actor | None = None
    ) -> bool:
        return actor.kind == "reviewer" and actor.name in self._approvers(account, desk, creator)

    def may_decide_on(self, actor: Actor, approval: Approval) -> bool:
        return self.may_decide(actor, approval.draft.account, approval.desk, approval.creator)

    def is_for_the_team(self, account: str, creator: Actor | None) -> bool:
        """Whether a draft or a mail may be shown in the team's group, which anyone may be in."""
        if self._config.is_personal(account):
            return creator is not None and creator.kind == "agent" and not creator.person
        return account in self._config.channels and not self._config.has_owners(account)

    def is_notified_of(self, actor: Actor, subject: str) -> bool:
        """Whether the actor is told of an account's or a source's alerts.

        What concerns no account in the config concerns every reviewer whom the file names.
        """
        accounts = self.accounts_behind(subject)
        if accounts:
            return any(self.owns(actor, each) for each in accounts)
        return actor.kind == "reviewer" and not self._config.is_invited(actor.name)

    def accounts_behind(self, subject: str) -> list[str]:
        """The account itself or, for a source of records, the mailboxes whose desks ask it."""
        if source := source_in(subject):
            return [desk.mailbox for desk in self._config.desks.values() if source in desk.records]
        return [subject] if subject in self._config.channels else []

    def visible_to(self, actor: Actor) -> ColumnElement[bool]:
        """The SQL condition for the approvals that an actor may list."""
        if actor.kind == "reviewer":
            return approvals.c.account.in_(self.accounts_of(actor)) | self._left_to(actor)
        if actor.kind == "agent":
            return owned_by(actor) & approvals.c.account.not_in(self._out_of_reach(actor))
        return false()

    def require_proposer(
        self, actor: Actor, account: str, recipients: Collection[str] = ()
    ) -> None:
        if account not in self.usable_by(actor):
            problem, fix = f"You may not draft from '{account}'.", "Ask the owner for a grant."
            raise Refusal(403, "forbidden", problem, field="account", required_action=fix)
        if stranger := self.permissions_of(actor).forbidden_among(recipients):
            problem, fix = f"You may not write to {stranger}.", "Ask the owner for a grant."
            raise Refusal(403, "forbidden", problem, field="recipient_id", required_action=fix)
        is_granted = actor.kind != "agent" or self.permissions_of(actor).accounts is not None
        if not (is_granted or self._config.calls_of_desks(account).isdisjoint(recipients)):
            problem = "This call changes an order, which is left to a desk and its reviewers."
            fix = f"Ask the owner to name '{account}' under `accounts` in your grant."
            raise Refusal(403, "forbidden", problem, field="recipient_id", required_action=fix)
        if not self._approvers(account, None, actor):
            fix = "Name one of its owners in `approvers`."
            raise forbidden(f"Nobody may approve these messages from '{account}'.", fix)

    def require_reader(self, actor: Actor, approval: Approval) -> None:
        account = approval.draft.account
        if actor.kind != "reviewer":
            if approval.creator != actor or account in self._out_of_reach(actor):
                raise not_found("approval")
        elif not (self.is_notified_of(actor, account) or self.may_decide_on(actor, approval)):
            raise forbidden("Only the owners of its mailbox may see this approval.")

    def require_approver(
        self, actor: Actor, account: str, desk: str | None, creator: Actor | None = None
    ) -> None:
        if not self.may_decide(actor, account, desk, creator):
            raise forbidden("You are not an approver of this message.", "Ask one of its approvers.")

    def _approvers(self, account: str, desk: str | None, creator: Actor | None) -> frozenset[str]:
        person = creator.person if creator else None
        return self._config.approvers_of(account, desk, _agent(creator), person)

    def _out_of_reach(self, agent: Actor) -> list[str]:
        reached = self.within_reach(agent)
        return [name for name in self._config.channels if name not in reached]

    def _left_to(self, reviewer: Actor) -> ColumnElement[bool]:
        """The agents' drafts that they decide on, in personal mailboxes that they may not read."""
        config, name = self._config, reviewer.name
        unread = [
            box
            for box in config.mailboxes
            if config.is_personal(box) and not self.owns(reviewer, box)
        ]
        if not unread or config.is_invited(name):
            return false()
        agent, person = approvals.c.created_by, approvals.c.created_for
        named = {key: each.approvers for key, each in config.agents.items() if each.approvers}
        theirs: ColumnElement[bool] = agent.in_([key for key in named if name in named[key]])
        if (of_all := config.outbound_messages.approvers) is None:
            theirs |= agent.not_in(list(named)) & person.is_(None)
        elif name in of_all:
            theirs |= agent.not_in(list(named)) & (person.is_(None) | person.not_in(of_all))
        return approvals.c.account.in_(unread) & (approvals.c.creator_kind == "agent") & theirs


def _agent(actor: Actor | None) -> str | None:
    return actor.name if actor and actor.kind == "agent" else None
