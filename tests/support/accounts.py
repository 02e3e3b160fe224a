"""One account of each channel, on its emulator. `ACCOUNTS` feeds the tests that all must pass."""

from contextlib import closing
from typing import ClassVar

from hypothesis import strategies as st

from sayso.channels.opening import open_token_store
from sayso.gate import queries
from sayso.gate.draft import Attachment
from sayso.net.oauth.consent import CodeFlow
from sayso.processes.courier.dispatch import Dispatcher, MailCarrier, open_carrier, open_sender
from sayso.review.card import card_of
from tests.support.emulators import (
    calendar,
    endpoint,
    github,
    gmail,
    slack_posting,
    telegram,
    telegram_account,
)
from tests.support.emulators.google_and_microsoft import DROP, HANG, Reply
from tests.support.mailboxes import GmailMailbox, consent_in_a_browser, store_grants
from tests.support.mails import ADA, SHOP, text_of

TEXT = '{"say": "Grüße 👋"}'  # Which every channel takes as it is.
WORDS = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=20)
ADDRESSES = st.integers(0, 999).map("guest{}@customer.example".format)
FILES = st.lists(
    WORDS.map(lambda name: Attachment(name, "text/plain", 1, "0" * 64)), max_size=2
).map(tuple)


class Account:
    """An account on an emulator. A subclass sets the constants, `settings` and `provider`."""

    name = "out"
    SEND: str  # A pattern for the request that sends.
    REFUSAL: Reply  # The provider's own, final no. Its body starts with "Words of".
    THROTTLING: Reply
    FINDS_ITS_SENDS = True
    NOT_SENT: ClassVar[set] = set()  # Fields of `details` that are no part of the message.
    SECRETS: ClassVar[dict] = {}  # The variables that only the courier may resolve.
    DRAFT: ClassVar[dict]  # What an agent asks for.
    CHOICES: ClassVar[dict]  # A strategy for each field that an agent sets, `details` included.

    def received(self):
        """The text of each message that arrived."""
        raise NotImplementedError

    def moves(self):
        """Changes to `settings`, after each of which an approved draft must not leave."""
        raise NotImplementedError

    def add_to(self, site):
        site.set_secrets(site.mailbox.secrets | self.SECRETS)
        site.configure(accounts={self.name: self.settings})

    def start(self, sayso):
        self.sayso = sayso
        self.carrier = open_carrier(sayso.courier_services, self.name)
        self.dispatch = Dispatcher(sayso.courier_services, sayso.claims, self.name, self.carrier)

    def connect(self):
        """What `sayso connect` would do."""

    def configure(self, **changes):
        self.sayso.restart(accounts={self.name: self.settings | changes})
        self.start(self.sayso)

    def close(self):
        self.provider.close()

    @property
    def send_requests(self):
        return self.provider.count(self.SEND)

    def refuse_next(self):
        self.provider.fail(self.SEND, self.REFUSAL)

    def throttle_next(self):
        self.provider.fail(self.SEND, self.THROTTLING)

    def lose_next_confirmation(self, how="drop"):
        answer = {"drop": DROP, "timeout": HANG, "error": Reply(502, b"<h1>Bad Gateway</h1>")}[how]
        if how == "timeout":
            self.configure(timeout_seconds=0.5)
        self.provider.fail(self.SEND, answer, after_accepting=True)

    def lose_next_request(self):
        self.provider.fail(self.SEND, DROP)

    def go_offline(self):
        self.provider.close()

    # What follows is the same for every channel.

    def propose(self, **fields):
        draft = {"account": self.name, "message_text": TEXT} | self.DRAFT | fields
        details = self.DRAFT.get("details", {}) | fields.get("details", {})
        return self.sayso.bot.post("/approvals", draft | {"details": details})

    def draft(self, **fields):
        response = self.propose(**fields)
        assert response.status_code == 201, response.text
        return response.json()

    def approved(self, **fields):
        return self.sayso.owner.approve(self.draft(**fields))

    def send(self, **fields):
        """The record after one attempt, and before any search."""
        record = self.approved(**fields)
        self.dispatch.send_next()
        return self.sayso.owner.now(record)

    def after(self, record, **delta):
        """The record once that time has passed and the courier has done all it can."""
        self.sayso.clock.advance(**delta)
        while self.dispatch.send_next() or self.dispatch.follow_up_next():
            pass
        return self.sayso.owner.now(record)

    def card(self, record):
        with self.sayso.services.database.read() as connection:
            return card_of(self.sayso.services, queries.get(connection, record["id"]))

    def shown(self, record):
        return dict(self.card(record).payload.envelope)


class SlackAccount(Account):
    SEND = "POST /chat.postMessage"
    REFUSAL = Reply(200, {"ok": False, "error": "not_in_channel", "detail": "Words of Slack's."})
    THROTTLING = slack_posting.error("ratelimited", 429)
    SECRETS: ClassVar = {"SLACK_TOKEN": slack_posting.TOKEN}
    DRAFT: ClassVar = {"recipient_id": "C0GENERAL"}
    CHOICES: ClassVar = {
        "recipient_id": st.integers(10, 999).map("C{}".format),
        "thread_ts": st.none() | st.integers(0, 999_999).map("1800000000.{:06}".format),
        "format": st.sampled_from(["plain", "mrkdwn"]),
        "unfurl": st.booleans(),
    }

    def __init__(self):
        self.provider = slack_posting.SlackPosting()
        self.settings = {"kind": "slack", "token": "${SLACK_TOKEN}", "api_url": self.provider.url}
        self.settings |= {"user_id": slack_posting.USER_ID}

    def received(self):
        return [each["text"] for each in self.provider.messages]

    def moves(self):
        return [{"api_url": f"{self.provider.url}/other"}, {"user_id": "U0OTHER"}]


class GitHubAccount(Account):
    SEND = "POST /repos/"
    REFUSAL = github.error(422)
    THROTTLING = github.error(403, "You have exceeded a secondary rate limit.")
    SECRETS: ClassVar = {"GITHUB_SEND_TOKEN": github.TOKEN}
    DRAFT: ClassVar = {"recipient_id": "shop/site#7"}
    CHOICES: ClassVar = {"recipient_id": st.integers(1, 999).map("shop/site#{}".format)}

    def __init__(self):
        self.provider = github.GitHub()
        self.settings = {"kind": "github", "token": "${GITHUB_SEND_TOKEN}", "login": github.LOGIN}
        self.settings |= {"api_url": self.provider.url}

    def received(self):
        return [each["body"].rpartition("\n\n<!--")[0] for each in self.provider.comments]

    def moves(self):
        return [{"api_url": f"{self.provider.url}/other"}, {"login": "someone-else"}]


class CalendarAccount(Account):
    ADDRESS = "owner@shop.example"
    SEND = "POST /calendar/"
    REFUSAL = gmail.error(400, "invalid")
    THROTTLING = gmail.error(403, "rateLimitExceeded")
    SECRETS: ClassVar = {"GOOGLE_SECRET": gmail.CLIENT_SECRET}
    DRAFT: ClassVar = {
        "recipient_id": ADA,
        "subject": "Fitting",
        "details": {
            "start": "2027-03-01T14:30",
            "end": "2027-03-01T15:00",
            "time_zone": "Europe/Berlin",
        },
    }
    CHOICES: ClassVar = {
        "recipient_id": ADDRESSES.map("first-{}".format),
        "subject": WORDS,
        "start": st.integers(0, 59).map("2027-03-01T14:30:{:02}".format),
        "end": st.integers(2, 9).map("2027-03-0{}T15:00".format),
        "time_zone": st.sampled_from(["Europe/Berlin", "Europe/Paris", "Asia/Kathmandu", "UTC"]),
        "guests": st.lists(ADDRESSES, max_size=3, unique=True),
        "location": st.just("") | WORDS,
    }

    def __init__(self):
        self.provider = calendar.Calendar(self.ADDRESS)
        url = self.provider.url
        self.settings = {"kind": "calendar", "address": self.ADDRESS, "api_url": url}
        self.settings |= {"client_id": gmail.CLIENT_ID, "client_secret": "${GOOGLE_SECRET}"}
        self.settings |= {"authorize_url": f"{url}/authorize", "token_url": f"{url}/token"}

    def connect(self):
        courier_services = self.sayso.courier_services
        app = courier_services.config.accounts[self.name].app()
        flow = CodeFlow(app, port=1)
        open_token_store(courier_services, self.name).store(
            app, flow.finish(consent_in_a_browser(flow.url))
        )

    def received(self):
        return [each["description"] for each in self.provider.events]

    def moves(self):
        return [
            {"api_url": f"{self.provider.url}/other"},
            {"address": "other@shop.example"},
            {"calendar_id": "team@group.calendar.example"},
        ]


class HttpAccount(Account):
    SEND = "/orders"
    REFUSAL = Reply(422, b"Words of the endpoint's.")
    THROTTLING = Reply(429)
    FINDS_ITS_SENDS = False
    SECRETS: ClassVar = {"SHOP_TOKEN": endpoint.TOKEN}
    DRAFT: ClassVar = {"recipient_id": "order"}
    CHOICES: ClassVar = {"recipient_id": st.sampled_from(["order", "share"])}
    NOT_SENT: ClassVar = {"parameters"}  # These two endpoints have none.

    def __init__(self):
        self.provider = endpoint.Endpoint()
        self.settings = {"kind": "http"} | self.endpoints()

    def endpoints(self, **changes):
        order = {"url": f"{self.provider.url}/orders?shop=1", "refusal_statuses": [422, 429]}
        order |= {"secret_headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}} | changes
        return {"endpoints": {"order": order, "share": {"url": f"{self.provider.url}/shares"}}}

    def received(self):
        return [each.body.decode() for each in self.provider.acted_on]

    def moves(self):
        return [
            self.endpoints(url=f"{self.provider.url}/orders?shop=2"),
            self.endpoints(method="PUT"),
            self.endpoints(content_type="text/plain"),
            self.endpoints(headers={"Shop": "2"}),
        ]


class TelegramAccount(Account):
    FINDS_ITS_SENDS = False
    SECRETS: ClassVar = {"SHOP_BOT": telegram.TOKEN}
    DRAFT: ClassVar = {"recipient_id": "business:1001"}
    CHOICES: ClassVar = {
        "recipient_id": st.integers(1, 999).map(str),
        "formatting": st.sampled_from(["plain", "html", "markdown"]),
        "reply_to": st.none() | st.integers(1, 999),
        "link_preview": st.booleans(),
    }
    NOT_SENT: ClassVar = {"after"}

    def __init__(self):
        self.provider = telegram_account.TelegramAccountEmulator()
        self.settings = {"kind": "telegram", "token": "${SHOP_BOT}", "api_url": self.provider.url}
        self.settings["business_owner_id"] = telegram_account.OWNER

    def connect(self):
        self.provider.writes("Hello", via="owners-connection")
        assert self.carrier.catch_up(None) is None

    def received(self):
        return [each["text"] for each in self.provider.sent]

    def moves(self):
        return [{"api_url": f"{self.provider.url}/other"}]

    @property
    def send_requests(self):
        return sum(method == "sendMessage" for method, _ in self.provider.requests)

    def refuse_next(self):
        self._fail("refused")

    def throttle_next(self):
        self._fail("throttled")

    def lose_next_confirmation(self, how="drop"):
        self._fail("accept_then_drop")

    def lose_next_request(self):
        self._fail("outage")

    def _fail(self, how):
        self.provider.fail(how, method="sendMessage", times=1)


class EmailAccount(Account):
    """On Gmail's emulator. `tests/channels` tries each kind of mailbox."""

    SEND = GmailMailbox.SEND
    REFUSAL = gmail.error(400, "badRequest")
    THROTTLING = gmail.error(429, "rateLimitExceeded")
    DRAFT: ClassVar = {"recipient_id": ADA, "subject": "Hello"}
    CHOICES: ClassVar = {
        "recipient_id": ADDRESSES,
        "subject": WORDS,
        "attachments": FILES,
        "cc": st.lists(ADDRESSES, max_size=2, unique=True),
        "bcc": st.lists(ADDRESSES, max_size=2, unique=True),
        "from_address": st.sampled_from([SHOP, "orders@shop.example"]),
        "in_reply_to": st.integers(0, 99).map("<{}@home.example>".format),
        "references": st.lists(
            st.integers(100, 199).map("<{}@home.example>".format), max_size=2, unique=True
        ),
        "thread_id": st.none() | st.integers(1, 999).map(str),
    }

    def __init__(self):
        mailbox = GmailMailbox()
        self.provider, self._secrets = mailbox.provider, mailbox.secrets
        self.provider.aliases["orders@shop.example"] = "accepted"
        self.settings = mailbox.settings | {"aliases": ["orders@shop.example"]}

    def add_to(self, site):
        site.set_secrets(self._secrets)
        site.configure(mailboxes=site.settings["mailboxes"] | {self.name: self.settings})
        store_grants(site, self.name)

    def start(self, sayso):
        self.sayso = sayso
        self.carrier = open_sender(sayso.courier_services, self.name)
        carrier = MailCarrier(sayso.courier_services, self.name, None, None)
        self.dispatch = Dispatcher(sayso.courier_services, sayso.claims, self.name, carrier)

    def configure(self, **changes):
        mailboxes = self.sayso.site.settings["mailboxes"] | {self.name: self.settings | changes}
        self.sayso.restart(mailboxes=mailboxes)
        self.start(self.sayso)

    def received(self):
        return [text_of(each) for each in self.provider.received_by(ADA)]

    def moves(self):
        return [{"address": "sales@shop.example"}]


ACCOUNTS = {
    "email": EmailAccount,
    "telegram": TelegramAccount,
    "slack": SlackAccount,
    "github": GitHubAccount,
    "calendar": CalendarAccount,
    "http": HttpAccount,
}


def installed(kind, request):
    """Yields an account, for a fixture. A test must name that fixture before `sayso`."""
    with closing(ACCOUNTS[kind]()) as account:
        account.add_to(request.getfixturevalue("site"))
        account.start(request.getfixturevalue("sayso"))
        account.connect()
        yield account
