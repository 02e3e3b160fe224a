"""Asks for the mailbox, until it can be read and is ready to send."""

import re
import ssl
from functools import partial
from pathlib import Path
from typing import Any

from sayso.channels.imap import Endpoint, SignInRefused, tls_trusting
from sayso.cli import authserv
from sayso.cli.checks import check_mailbox, survey_mailbox
from sayso.cli.wizard import discovery
from sayso.cli.wizard.dialogue import (
    PASSWORD,
    SMTP_PASSWORD,
    Dialogue,
    GoBack,
    Question,
    existing_file,
)
from sayso.cli.wizard.discovery import Discovery, Dns
from sayso.cli.wizard.oauth import oauth_settings
from sayso.cli.wizard.plan import MAILBOX, Plan
from sayso.cli.wizard.servers import Protocol, Provider, Servers, provider_of_server, typed_urls
from sayso.errors import ConfigError, SaysoError
from sayso.mail.addresses import deliverable_address, domain_of
from sayso.roles import Role

_ADDRESS = Question("--address", "Its address", "Which mailbox should Sayso read and send from?")
_USERNAME = Question("--username", "The name that signs in (Enter for the address)", default="")
_IMAP = Question("--imap", "IMAP server, as host or host:port")
_CA_FILE = Question("--ca-file", "The issuer's certificate file")
_PASSWORD = Question(PASSWORD.flag, "Password", is_secret=True)
_SMTP_PASSWORD = Question(SMTP_PASSWORD.flag, "Password for sending", is_secret=True)
_SEND_IT = Question("", "Send the password that you gave there? (yes, no)", default="no")
_USE_IT = Question("", "Use the password for sending that you gave? (yes, no)", default="no")
_RETYPE = "Check the password and the username. Many providers take only an app password."
_CANNOT_SEND = "Sending may need a password of its own, or have to be switched on for this mailbox."
_GOOGLES_APP_PASSWORD = re.compile(r"\s*([a-z]{4}\s*){4}")


class MailboxQuestions:
    """The questions about the mailbox, and the answers so far."""

    def __init__(self, dialogue: Dialogue, plan: Plan) -> None:
        self._dialogue = dialogue
        self._plan = plan
        self._dns = dialogue.ask_if_flagged("--dns-server", Dns) or Dns()
        self._ca_file = dialogue.ask_if_flagged("--ca-file", _certificates)
        self._runs_checks = dialogue.runs_checks
        self._address = ""
        self._servers: Servers | None = None
        self._username: str | None = None
        self._password: str | None = None
        self._smtp_password: str | None = None
        self._oauth: str | None = None

    def ask_all(self) -> None:
        """Adds a working mailbox to the plan. After a dead end, it offers what to change."""
        self._ask_for_address()
        is_stuck = False
        while True:
            try:
                if is_stuck:
                    self._offer_choices()
                settings = self._working_settings()
                settings["authserv_id"] = self._found_authserv_id(settings)
                self._plan.add(mailboxes={MAILBOX: settings})
                return
            except GoBack:
                is_stuck = True

    @property
    def _provider(self) -> Provider | None:
        return provider_of_server(self._servers.imap) if self._servers else None

    @property
    def _tls(self) -> ssl.SSLContext:
        return tls_trusting(self._ca_file)

    def _ask_for_address(self) -> None:
        dialogue = self._dialogue
        self._address = dialogue.ask(_ADDRESS, lambda text: deliverable_address(text).lower())
        self._servers = self._password = self._smtp_password = None
        self._username = dialogue.ask_if_flagged("--username", str) or None
        self._oauth = dialogue.ask_if_flagged("--oauth", _oauth_provider)
        if not (self._oauth or dialogue.flags.keys() & {"--imap", "--smtp"}):
            self._look_for_servers()

    def _look_for_servers(self) -> None:
        self._dialogue.say(f"Looking for the mail servers of {domain_of(self._address)} ...")
        self._servers = Discovery(self._address, self._dns, self._tls).servers()
        if self._servers is None:
            self._dialogue.say("None were found. Your mail host's help pages name them.")
        elif self._provider and not self._provider.takes_passwords:
            self._oauth = self._provider.oauth
        else:
            self._username = self._username or self._servers.username

    def _ask_for_servers(self) -> Servers:
        imap = self._dialogue.ask_or_go_back(_IMAP, partial(self._server, "imap"))
        likely = re.sub(r"^imap\.", "smtp.", Endpoint.parse(imap).host)
        # A script's password goes to no host that the script did not name.
        default = likely if self._dialogue.is_interactive else None
        question = Question("--smtp", "SMTP server", default=default)
        return Servers(imap, self._dialogue.ask(question, partial(self._server, "smtp")), "you")

    def _server(self, protocol: Protocol, text: str) -> str:
        urls = typed_urls(protocol, text)
        must_try = len(urls) > 1 and self._runs_checks
        return (must_try and discovery.first_with_tls(urls, self._tls)) or urls[0]

    def _working_settings(self) -> dict[str, Any]:
        dialogue = self._dialogue
        if self._oauth:
            apps = oauth_settings(dialogue, self._plan, self._oauth, self._address)
            return apps | {"username": self._username}
        servers = self._servers = self._servers or self._ask_for_servers()
        self._announce_servers(servers)
        if self._runs_checks:
            self._ask_for_trust(servers)
        while True:
            self._password = self._password or self._ask_for_password(servers)
            self._smtp_password = self._given_smtp_password() or self._smtp_password
            settings = self._settings(servers, self._password)
            if not (self._runs_checks and (refusal := self._try_signing_in(settings))):
                return settings
            if refusal.purpose == "read":
                dialogue.reject(PASSWORD.flag, SaysoError(f"{refusal.problem} {_RETYPE}"))
                self._password = None
            else:
                words = f"{refusal.problem} {_CANNOT_SEND}"
                dialogue.reject(SMTP_PASSWORD.flag, SaysoError(words))
                self._smtp_password = None  # Also if the person now makes another choice.
                self._smtp_password = dialogue.ask_or_go_back(_SMTP_PASSWORD, str)

    def _try_signing_in(self, settings: dict[str, Any]) -> SignInRefused | None:
        """Returns the refusal of a password, if any. Any other failure raises GoBack."""
        courier = self._plan.validate(Role.COURIER, mailboxes={MAILBOX: settings})
        try:
            self._dialogue.check(partial(check_mailbox, courier, MAILBOX))
        except SignInRefused as refusal:
            return refusal
        except SaysoError as error:
            self._dialogue.reject("--imap and --smtp", error)
            raise GoBack from None
        return None

    def _found_authserv_id(self, settings: dict[str, Any]) -> str | None:
        """Returns the name under which the server vouches for senders, if its mail shows it."""
        config = self._plan.validate(mailboxes={MAILBOX: settings})
        if not self._runs_checks or authserv.knows_its_server(config.mailboxes[MAILBOX]):
            return None
        try:
            evidence = survey_mailbox(config, MAILBOX)
        except SaysoError as error:
            self._dialogue.say(f"{error} `sayso doctor` can find the `authserv_id` later.")
            return None
        if found := evidence.authserv_id:
            self._dialogue.show(f"ok    mailbox {MAILBOX}: Senders are checked by {found}.")
        else:
            self._dialogue.say(f"Sayso cannot prove senders by DMARC yet. {evidence.why_none()}")
        return found

    def _announce_servers(self, servers: Servers) -> None:
        imap, smtp = map(Endpoint.parse, (servers.imap, servers.smtp))
        self._dialogue.say(
            f"The password of {self._username or self._address} will go to {imap} and {smtp}, "
            f"over TLS. These are from {servers.source}."
        )
        if not servers.is_verified:
            self._dialogue.say("DNS can be forged, so go on only if they are your mail host's.")
        if self._provider and self._provider.advice and self._dialogue.is_interactive:
            self._dialogue.say(self._provider.advice)

    def _ask_for_trust(self, servers: Servers) -> None:
        """Asks for an issuer's certificate until both servers are trusted."""
        for url in (servers.imap, servers.smtp):
            while discovery.is_untrusted(url, self._tls):
                self._dialogue.say(
                    f"The certificate of {Endpoint.parse(url)} is not trusted. The host name may "
                    "be wrong, or your organisation may issue its own certificates."
                )
                if self._ca_file and not self._dialogue.is_interactive:
                    self._dialogue.reject(
                        "--ca-file", ValueError("it does not vouch for that host")
                    )
                self._ca_file = self._dialogue.ask_or_go_back(_CA_FILE, _certificates)

    def _ask_for_password(self, servers: Servers) -> str:
        dialogue, provider = self._dialogue, self._provider
        if PASSWORD.flag in dialogue.flags:
            if not (dialogue.is_interactive or servers.is_verified):
                flags = f"--imap {servers.imap} --smtp {servers.smtp}"
                raise ConfigError(f"If these servers are right, give {flags}. Nothing was written.")
            if dialogue.is_interactive and dialogue.choose(_SEND_IT, "yes", "no") == "no":
                raise GoBack
        password = dialogue.ask_or_go_back(_PASSWORD, str)
        if provider and provider.oauth == "google" and _GOOGLES_APP_PASSWORD.fullmatch(password):
            return "".join(password.split())  # Google shows it in groups of four.
        return password

    def _given_smtp_password(self) -> str | None:
        """Returns the password for sending, from its file or its variable.

        A person confirms it, since the variable may have been set for another program.
        """
        dialogue, password = self._dialogue, self._dialogue.ask_if_flagged(SMTP_PASSWORD.flag, str)
        if password and dialogue.is_interactive and dialogue.choose(_USE_IT, "yes", "no") == "no":
            return None
        return password

    def _offer_choices(self) -> None:
        dialogue = self._dialogue
        choices = {
            "again": "try once more",
            "password": "type another password",
            "username": "sign in by a name that is not the address",
            "servers": "name the IMAP and SMTP servers",
            "mailbox": "correct the address",
            "keep": "go on without a test; `sayso doctor` makes it later",
            "google": "use OAuth for Gmail, which needs a Cloud project",
            "outlook": "use OAuth for Microsoft 365 or Outlook.com",
        }
        dialogue.show("\n".join(f"  {word:<9} {meaning}" for word, meaning in choices.items()))
        match dialogue.choose(Question("", "What now", default="again"), *choices):
            case "password":
                self._password = self._smtp_password = self._oauth = None
                dialogue.flags.pop(PASSWORD.flag, None)
            case "username":
                self._username = dialogue.ask(_USERNAME, str) or None
            case "servers":
                self._servers, self._oauth = self._ask_for_servers(), None
            case "keep":
                self._runs_checks = False
            case "mailbox":
                self._ask_for_address()
            case "google":
                self._oauth = "google"
            case "outlook":
                self._oauth = "microsoft"

    def _settings(self, servers: Servers, password: str) -> dict[str, Any]:
        sends = self._smtp_password
        return {
            "kind": "imap",
            "address": self._address,
            "username": self._username,
            "password": self._plan.variable(PASSWORD.variable, password),
            "smtp_password": sends and self._plan.variable(SMTP_PASSWORD.variable, sends),
            "imap": servers.imap,
            "smtp": servers.smtp,
            "ca_file": self._plan.path(self._ca_file) if self._ca_file else None,
        }


def _oauth_provider(text: str) -> str:
    if text.lower() not in ("google", "microsoft"):
        raise ValueError("write google or microsoft")
    return text.lower()


def _certificates(text: str) -> Path:
    file = existing_file(text)
    try:
        tls_trusting(file)
    except SaysoError:
        raise ValueError(f"this is no certificate in PEM form: {file}") from None
    return file
