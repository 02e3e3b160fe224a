"""The top level of `sayso.yaml`, with desks and models. The docstring under a key is its help."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from sayso import plugins
from sayso.config.accounts import AnyAccount
from sayso.config.actions import ActionSettings
from sayso.config.playbooks import (
    ABOUT_ORDERS,
    WITHOUT_A_RECORD,
    Language,
    StatusSettings,
    SwitchedOn,
)
from sayso.config.policy import AgentSettings, Limits, Minutes, OutboundPolicy, RetentionSettings
from sayso.config.records import AnyRecords
from sayso.config.reviewers import (
    Colleague,
    DigestSettings,
    ReviewerSettings,
    SlackSettings,
    TelegramSettings,
    WorkingHours,
)
from sayso.config.section import (
    HeldBy,
    LocalPath,
    Name,
    Names,
    Scope,
    Section,
    Texts,
    WebAddress,
    config_error,
    did_you_mean,
)
from sayso.config.server import MonitoringSettings, ServerSettings, WebhookSettings
from sayso.config.sources import AnyMailbox
from sayso.config.wording import (
    MAX_KEPT_ANSWERS,
    MAX_PAGES,
    MAX_SAVED_REPLIES,
    ButtonLabel,
    KeptAnswer,
    PageName,
    Phrases,
)
from sayso.roles import Role

# The classifier's table of letter groups has its columns in this order.
LANGUAGES: tuple[str, ...] = get_args(Language)
StageName = Literal[
    "not_shipped", "partly_shipped", "shipped", "delivered", "cancelled", "refunded"
]

_NOT_THE_AGENT = HeldBy(Role.SERVER, Role.COURIER, Role.CONSOLE)


class DeskSettings(Section):
    mailbox: Name
    """The mailbox that it answers. A mailbox has at most one desk."""
    records: Names = ()
    """The sources in which it looks ids up. A desk that only answers questions needs none."""
    playbooks: SwitchedOn = {"status": StatusSettings()}
    """The types of request that it answers. By default, only `status`."""
    answers: LocalPath | None = None
    """A file or folder with your help pages."""
    find_by_sender: bool = False
    """Whether a mail with no number is matched to the one record of its sender that it can mean."""
    actions: ActionSettings | None = None
    """How it cancels, readdresses and refunds orders. Without it, those are tasks for a person."""
    approvers: Names | None = Field(default=None, min_length=1)
    """Who decides on its replies. By default as in `outbound_messages`."""
    approval_ttl_minutes: Minutes | None = None
    """How long its cards wait. By default as in `outbound_messages`."""
    require_dmarc: bool = False
    """Whether all mail without a DMARC pass stops."""
    mails_per_sender_per_hour: int = Field(default=30, ge=1)
    """Further mail stops as `rate_limited`."""
    classifier: Literal["local", "model"] = "local"
    """What names the requests in a mail: the local model, or the LLM."""
    wording: Literal["template", "model"] = "template"
    """What words a status reply: a template, or the LLM."""
    language: Language = "en"
    """For a reply to a mail whose language is unknown."""
    templates: LocalPath | None = None
    """A folder with your own wording of the replies."""
    status_wording: dict[str, dict[Language, str]] = {}
    """By status and language: how a reply says it."""
    stages: dict[str, StageName] = {}
    """By status: how far such an order has come. For your own words that Sayso does not know."""
    manual_statuses: Texts = ()
    """Statuses that always stop for a person."""
    saved_replies: dict[ButtonLabel, str | dict[Language, str]] = Field(
        default={}, max_length=MAX_SAVED_REPLIES
    )
    """Ready answers for stopped mail, by the label of their button."""
    phrases: Phrases = {}
    """By language and key: a phrase in your words. Settings → Wording writes this."""
    pages: dict[PageName, str] = Field(default={}, max_length=MAX_PAGES)
    """By name: a help page's text. It replaces a file of that name. Settings writes this."""
    hidden_pages: tuple[str, ...] = ()
    """Files under `answers` that no reply quotes. Settings writes this."""
    kept_answers: dict[Name, KeptAnswer] = Field(default={}, max_length=MAX_KEPT_ANSWERS)
    """By the id of the mail that asked: an answer for the next who asks. Settings writes this."""

    @model_validator(mode="after")
    def _has_records_to_answer_from(self) -> Self:
        if not (self.records or WITHOUT_A_RECORD.issuperset(self.playbooks)):
            problem = "name a source here. Only `question` and `thanks` answer without one."
            raise config_error(problem, "records")
        return self

    @property
    def is_a_shop(self) -> bool:
        """Whether it has a playbook that only makes sense for goods."""
        return not ABOUT_ORDERS.isdisjoint(self.playbooks)

    @property
    def uses_model(self) -> bool:
        return "model" in (self.classifier, self.wording)


class ModelSettings(Section):
    provider: str
    """`anthropic`, `openai`, `gemini`, `openai-compatible`, or another of pydantic-ai's."""
    name: str
    """The model, as its provider names it."""
    base_url: WebAddress | None = None
    """The server's address. Required for `openai-compatible`."""
    api_key: Annotated[SecretStr | None, HeldBy(Role.AGENT)] = None
    """The provider's key. Only the agent gets it."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    """How long to wait for each answer of the model."""

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.provider == "openai-compatible" and not self.base_url:
            raise config_error("this key is missing. Name the server's address.", "base_url")
        return self


class ClassifierSettings(Section):
    base_model: LocalPath | None = None
    """A folder with the base model, in place of its download."""


class Config(Section):
    """The whole of `sayso.yaml`, as one role sees it."""

    state_dir: LocalPath = Field(default=Path("state"), validate_default=True)
    """The folder for the keys and the SQLite database."""
    database: Annotated[SecretStr | None, _NOT_THE_AGENT] = None
    """A `postgresql://` address, in place of SQLite."""
    courier_database: Annotated[SecretStr | None, HeldBy(Role.COURIER)] = None
    """The courier's own login to that database."""
    server: ServerSettings = ServerSettings()
    """Where the pages and the API are served."""
    reviewers: dict[Name, ReviewerSettings] = Field(min_length=1)
    """The people who decide, by name. The first reads a mailbox with no desk and no `owners`."""
    mailboxes: Annotated[dict[Name, AnyMailbox], _NOT_THE_AGENT] = {}
    """The mailboxes that Sayso reads and sends from, by name."""
    accounts: Annotated[dict[Name, AnyAccount], _NOT_THE_AGENT] = {}
    """Accounts on channels other than mail, by name."""
    records: Annotated[dict[Name, AnyRecords], _NOT_THE_AGENT] = {}
    """Where orders or requests are looked up, by name."""
    desks: dict[Name, DeskSettings] = {}
    """Each answers one mailbox's mail, from records and help pages."""
    telegram: Annotated[TelegramSettings | None, HeldBy(Role.SERVER, Role.CONSOLE)] = None
    """Review in Telegram."""
    slack: Annotated[SlackSettings | None, HeldBy(Role.SERVER, Role.CONSOLE)] = None
    """Review in Slack."""
    model: ModelSettings | None = None
    """An optional LLM."""
    classifier: ClassifierSettings = ClassifierSettings()
    """The local model that sorts mail."""
    agents: dict[Name, AgentSettings] = {}
    """What each agent may do. One that is not named may only draft."""
    outbound_messages: OutboundPolicy = OutboundPolicy()
    """Who approves, and how long an approval lasts."""
    webhooks: Annotated[WebhookSettings, HeldBy(Role.SERVER)] = WebhookSettings()
    """Where news of approvals is posted."""
    working_hours: WorkingHours = WorkingHours()
    """When cards are made and chats ping."""
    digest: DigestSettings = DigestSettings()
    """The day's figures, for the reviewers."""
    limits: Limits = Limits()
    """Bounds on size, rate and cost."""
    monitoring: MonitoringSettings = MonitoringSettings()
    """Logs, metrics and the heartbeat."""
    retention: RetentionSettings = RetentionSettings()
    """How long message text is kept."""

    @model_validator(mode="before")
    @classmethod
    def _keeps_the_servers_login_from_the_courier(cls, given: Any, info: ValidationInfo) -> Any:
        is_courier = isinstance(info.context, Scope) and info.context.role is Role.COURIER
        if isinstance(given, dict) and given.get("courier_database"):
            if not given.get("database"):
                raise config_error("it needs `database` too, for the server.", "courier_database")
            return given | {"database": None} if is_courier else given
        return given

    @property
    def database_url(self) -> str:
        """The address of the database, with this role's own login."""
        if database := self.courier_database or self.database:
            return database.get_secret_value()
        return sqlite_url(self.state_dir / "sayso.db")

    def desk_of(self, mailbox: str) -> str | None:
        """The name of the desk that answers a mailbox, if there is one."""
        return next((name for name, desk in self.desks.items() if desk.mailbox == mailbox), None)

    @property
    def channels(self) -> dict[str, str]:
        """Every account's channel. A mailbox is an account too."""
        others = {name: account.kind for name, account in self.accounts.items()}
        return dict.fromkeys(self.mailboxes, "email") | others

    def owners_of(self, account: str) -> frozenset[str]:
        """The reviewers who may read an account's messages. Nobody, once it has left the config."""
        return self._with_colleagues(self._named_owners_of(account), account)

    @property
    def first_reviewer(self) -> str:
        return next(iter(self.reviewers))

    def is_invited(self, reviewer: str) -> bool:
        """Whether it is a colleague, whom the file does not name."""
        return isinstance(self.reviewers.get(reviewer), Colleague)

    @property
    def _named_reviewers(self) -> list[str]:
        return [name for name in self.reviewers if not self.is_invited(name)]

    def _with_colleagues(self, named: frozenset[str], account: str) -> frozenset[str]:
        """Add those whom these reviewers have invited to the account."""
        return named | {
            name
            for name, each in self.reviewers.items()
            if isinstance(each, Colleague) and account in each.accounts and each.invited_by in named
        }

    def _named_owners_of(self, account: str) -> frozenset[str]:
        if self.is_personal(account):
            personal = (each for agent in self.agents.values() for each in agent.mailboxes.items())
            connected_it = (person for person, mailboxes in personal if account in mailboxes)
            return frozenset((self.first_reviewer, *connected_it))
        settings = self.mailboxes.get(account) or self.accounts.get(account)
        return frozenset(settings.owners or self._named_reviewers) if settings else frozenset()

    def has_owners(self, account: str) -> bool:
        settings = self.mailboxes.get(account) or self.accounts.get(account)
        return bool(settings and settings.owners)

    def is_open_to_agents(self, account: str) -> bool:
        return account not in self.accounts or self.accounts[account].is_open_to_agents

    def is_acted_on(self, source: str) -> bool:
        """Whether a desk changes the orders of this source of records."""
        theirs = (desk.actions for desk in self.desks.values() if source in desk.records)
        return any(each and each.acts_on(self.records[source], self.accounts) for each in theirs)

    def calls_of_desks(self, account: str) -> set[str]:
        """The endpoints or tools of an account by which a desk changes orders."""
        return {
            call.target
            for actions in filter(None, (desk.actions for desk in self.desks.values()))
            for call in actions.calls.values()
            if (call.account or actions.account) == account
        }

    def is_personal(self, account: str) -> bool:
        """Whether it is a mailbox with neither `owners` nor a desk, which the team may not read."""
        return account in self.mailboxes and not (self.has_owners(account) or self.desk_of(account))

    def approvers_of(
        self,
        account: str,
        desk: str | None = None,
        agent: str | None = None,
        person: str | None = None,
    ) -> frozenset[str]:
        """Who decides on a draft of a desk, or of an agent that may act for a `person`.

        On the accounts of their invitation, a colleague decides whatever their inviter may.
        """
        of_desk = self.desks[desk].approvers if desk in self.desks else None
        of_agent = self.agents[agent].approvers if agent in self.agents else None
        of_all = self.outbound_messages.approvers
        in_the_file = frozenset(of_desk or of_agent or of_all or self._named_reviewers)
        named = self._with_colleagues(in_the_file, account)
        owners = self.owners_of(account) & named
        if person and not of_agent and (not of_all or person in of_all):
            return owners & {person} or owners
        # To decide on an agent's draft is not to read the mailbox that would send it.
        return named if agent and self.is_personal(account) else owners

    @model_validator(mode="after")
    def _names_exist(self, info: ValidationInfo) -> Self:
        """Check that every name of a reviewer, mailbox, account or source is defined."""
        if isinstance(info.context, Scope) and info.context.role is Role.AGENT:
            return self  # It sees neither mailboxes nor records.
        self._expect(
            "reviewers", self.outbound_messages.approvers, "outbound_messages", "approvers"
        )
        self._expect("mailboxes", filter(None, [self.digest.mail_from]), "digest", "mail_from")
        for name, mailbox in self.mailboxes.items():
            self._expect("reviewers", mailbox.owners, "mailboxes", name, "owners")
        for name, account in self.accounts.items():
            self._expect("reviewers", account.owners, "accounts", name, "owners")
            if name in self.mailboxes:
                raise config_error("a mailbox has this name too. Rename one.", "accounts", name)
        for name, agent in self.agents.items():
            self._check_agent(name, agent)
        for number, rule in enumerate(self.outbound_messages.auto_send.rules):
            place = ("outbound_messages", "auto_send", "rules", str(number))
            _expect(self.channels.values(), "a channel of any account", [rule.channel], *place)
            _expect(self.channels, "an account", filter(None, [rule.account]), *place)
        for name, desk in self.desks.items():
            self._check_desk(name, desk)
        return self

    def _check_desk(self, name: str, desk: DeskSettings) -> None:
        self._expect("mailboxes", [desk.mailbox], "desks", name, "mailbox")
        self._expect("records", desk.records, "desks", name, "records")
        self._expect("reviewers", desk.approvers, "desks", name, "approvers")
        if (first := self.desk_of(desk.mailbox)) != name:
            problem = f"desk '{first}' has this mailbox already. Two would answer each mail twice."
            raise config_error(problem, "desks", name, "mailbox")
        if desk.uses_model and not self.model:
            raise config_error(
                "it asks for the model, and there is no `model` section.", "desks", name
            )
        if not self.approvers_of(desk.mailbox, name):
            problem = "none of its approvers owns its mailbox. Name an owner in 'approvers'."
            raise config_error(problem, "desks", name)
        if desk.actions:
            self._check_actions(name, desk, desk.actions)

    def _check_actions(self, name: str, desk: DeskSettings, actions: ActionSettings) -> None:
        place = ("desks", name, "actions")
        self._expect("accounts", actions.accounts, *place)
        actions.check(self.accounts, [self.records[each] for each in desk.records], *place)
        for account in actions.accounts:
            if not self.owners_of(account) <= self.owners_of(desk.mailbox):
                problem = f"its cards show mail of '{desk.mailbox}', so name only owners of that."
                raise config_error(problem, "accounts", account, "owners")
            if not self.approvers_of(account, name):
                problem = f"no approver of desk '{name}' owns this account. Name one here."
                raise config_error(problem, "accounts", account, "owners")

    def _check_agent(self, name: str, agent: AgentSettings) -> None:
        self._expect("reviewers", agent.approvers, "agents", name, "approvers")
        self._expect("reviewers", agent.mailboxes, "agents", name, "mailboxes")
        for person, mailboxes in agent.mailboxes.items():
            self._expect("mailboxes", mailboxes, "agents", name, "mailboxes", person)
        self._expect("accounts", agent.conversations, "agents", name, "conversations")
        if agent.responder and not (self.model and agent.conversations):
            problem = "it needs a `model` section, and `conversations` to answer."
            raise config_error(problem, "agents", name, "responder")
        _expect(self.channels, "an account", agent.accounts, "agents", name, "accounts")
        for account in agent.accounts or ():
            if not self.is_open_to_agents(account):
                problem = f"only a desk and its reviewers change orders. Remove '{account}'."
                raise config_error(problem, "agents", name, "accounts")
        channels = ("email", *plugins.kinds(plugins.CHANNELS))
        _expect(channels, "a channel", agent.channels, "agents", name, "channels")
        self._expect("accounts", agent.caps, "agents", name, "caps")
        for account, calls in agent.caps.items():
            for call, argument in ((key, each) for key, caps in calls.items() for each in caps):
                try:
                    self.accounts[account].check_cap(call, argument)
                except ValueError as error:
                    raise config_error(str(error), "agents", name, "caps", account, call) from None

    def _expect(self, section: str, names: Iterable[str] | None, *keys: str) -> None:
        _expect(getattr(self, section), f"under '{section}'", names, *keys)


def sqlite_url(file: Path) -> str:
    """The address of a SQLite file, whatever characters its path holds."""
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")


def sqlite_file(url: str) -> Path | None:
    """The file that a SQLite address names. None for another kind of database."""
    from sqlalchemy import make_url  # Slow to import, and the agent never asks.

    return Path(make_url(url).database or "") if url.startswith("sqlite:") else None


def _expect(known: Collection[str], what: str, names: Iterable[str] | None, *keys: str) -> None:
    for name in names or ():
        if name not in known:
            raise config_error(f"'{name}' is not {what}.{did_you_mean(name, known)}", *keys)
