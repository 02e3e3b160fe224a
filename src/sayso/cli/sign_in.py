"""Signs a mailbox, a calendar or a record source in by OAuth, from the terminal."""

import os
import sys
import webbrowser
from contextlib import closing
from pathlib import Path

from sayso.channels.oauth_settings import OAuthAccountSettings, OAuthSettings
from sayso.channels.opening import open_token_store
from sayso.cli.checks import check_account, check_reading, check_sending
from sayso.cli.options import Job
from sayso.config import Config, load_config
from sayso.errors import ConfigError, SaysoError
from sayso.inbox.services import Services
from sayso.net.oauth import consent
from sayso.net.oauth.app import HOW_TO_PUBLISH, OAuthApp
from sayso.net.oauth.consent import CodeFlow, Loopback
from sayso.net.oauth.endpoint import Tokens
from sayso.records import open_sources
from sayso.records.sign_in import LazyTokenStore, SignInSettings
from sayso.roles import Role
from sayso.store.migrate import open_database


def connect_source(config: Config, name: str, *, browser: bool, device: bool) -> str:
    """Signs a record source in, reads it once, and returns the account that signed in."""
    if name not in config.records:
        names = ", ".join(config.records)
        raise ConfigError(f"There is no record source '{name}'. Name one of: {names}.")
    settings = config.records[name]
    app = settings.app() if isinstance(settings, SignInSettings) else None
    if app is None:
        raise ConfigError(f"'{name}' does not use OAuth, so there is nothing to connect.")
    if app.provider == "Microsoft":
        permission = app.scopes[0].rpartition("/")[2]
        _say_checklist([f"Consent: grant {permission} to app {app.client_id}."])
    with closing(open_database(config.database_url)) as database:
        tokens = ask_for_grant(app, browser=browser, device=device)
        LazyTokenStore(config, name, database).token_store.store(app, tokens)
        open_sources(config, database)[name].id_shapes()
    return app.account


def connect_channel(
    config: Path, name: str, only: Job | None = None, *, browser: bool = True, device: bool = False
) -> str:
    """Signs a mailbox or a calendar in, tests it, and returns the account that signed in."""

    settings = load_config(config, Role.COURIER)
    account = settings.mailboxes.get(name) or settings.accounts[name]
    if isinstance(account, OAuthAccountSettings):
        apps = [account.app()]
    elif isinstance(account, OAuthSettings) and account.oauth:
        apps = [account.app(only.value)] if only else account.apps()
        if checklist := account.checklist():
            _say_checklist(checklist)
    else:
        hint = " For the record source, add --records." if name in settings.records else ""
        raise ConfigError(f"'{name}' does not use OAuth, so there is nothing to connect.{hint}")

    services = Services(settings)
    with closing(services.database):
        for app in apps:
            tokens = ask_for_grant(app, browser=browser, device=device)
            open_token_store(services, name).store(app, tokens)
    _check_grants(settings, name, only)
    return apps[0].account


def ask_for_grant(app: OAuthApp, *, browser: bool = True, device: bool = False) -> Tokens:
    """Leads a person through the provider's consent page, and returns the tokens."""
    _say(f"\nSign in as {app.account}, and allow Sayso to {app.purpose}.")
    tokens = consent.by_device_code(app, _say) if device else _sign_in_by_browser(app, browser)
    if app.provider == "Google" and (seconds := tokens.refresh_token_expires_in):
        hours = round(seconds / 3600)
        span = f"{round(hours / 24)} days" if hours >= 48 else f"{hours} hours"
        _say(
            f"Warning: Google will end this grant in {span}, as it does while an app is in "
            f"Testing. {HOW_TO_PUBLISH} Then connect again, and allow access with no time limit."
        )
    return tokens


def _say_checklist(steps: list[str]) -> None:
    _say("On Microsoft 365, an administrator must see to this:")
    _say("\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))


def _check_grants(courier: Config, name: str, only: Job | None) -> None:

    of_job = {Job.READ: check_reading, Job.SEND: check_sending}
    checks = [of_job[only]] if only else list(of_job.values())
    for check in [check_account] if name in courier.accounts else checks:
        for result in check(courier, name):
            result.raise_if_failed()


def _sign_in_by_browser(app: OAuthApp, browser: bool) -> Tokens:

    with closing(Loopback()) as loopback:
        flow = CodeFlow(app, loopback.port)
        _say(f"Open this address:\n\n{flow.url}\n")
        if browser and _has_a_screen() and webbrowser.open(flow.url):
            return flow.finish(loopback.wait_for(flow.is_answer))
        _say("The browser ends on a page that may not load. Paste that page's address here:")
        try:
            return flow.finish(input())
        except EOFError:
            raise SaysoError("No address was pasted. Run this in a terminal.") from None


def _has_a_screen() -> bool:
    """Whether a graphical browser can open.

    Otherwise `webbrowser` would start a text browser, in which nobody can sign in.
    """
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _say(words: str) -> None:
    print(words, file=sys.stderr, flush=True)
