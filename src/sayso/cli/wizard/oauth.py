"""Asks for OAuth apps, and signs a mailbox or a Google Sheet in with them."""

import re
from contextlib import closing
from typing import Any

from sayso.cli.sign_in import connect_channel
from sayso.cli.wizard.dialogue import CLIENT_SECRET, Dialogue, Question
from sayso.cli.wizard.plan import MAILBOX, RECORDS, Plan
from sayso.cli.wizard.servers import provider_of_domain
from sayso.config import Config
from sayso.errors import SaysoError
from sayso.mail.addresses import domain_of
from sayso.net.oauth.app import HOW_TO_PUBLISH
from sayso.records.sign_in import LazyTokenStore, SignInSettings
from sayso.store.migrate import open_database

_GOOGLE = f"""\
Google's sign-in needs an OAuth client of your own, at https://console.cloud.google.com:
1. Create a project, and enable the {{api}}.
2. Set up its consent screen: Internal on Workspace, or else External. An External app must be \
published, or Google ends the sign-in each week. {HOW_TO_PUBLISH}
3. Create an OAuth client of type Desktop app."""
_MICROSOFT = """\
Microsoft takes no password. It needs two apps of your own, so that the one that reads cannot \
send. A personal account needs a directory for them first, which comes with an Azure sign-up at \
https://azure.microsoft.com/free (it asks for a card). At https://entra.microsoft.com, under App \
registrations:
1. Register "Sayso read" for "Mobile and desktop applications", with the redirect \
http://localhost. For Outlook.com, let it accept personal accounts.
2. Give it the delegated Graph permission Mail.Read.
3. Register "Sayso send" in the same way, with Mail.Send.
4. On Microsoft 365, have an administrator press "Grant admin consent" for both."""


def oauth_settings(dialogue: Dialogue, plan: Plan, provider: str, address: str) -> dict[str, Any]:
    """Asks for the provider's OAuth apps, and returns the mailbox's settings."""
    if provider == "google":
        question = Question("--client-id", "The client's ID", _GOOGLE.format(api="Gmail API"))
        client = _google_client(dialogue, plan, dialogue.ask_or_go_back(question, _one_word))
        return {"kind": "gmail", "address": address} | client
    return {"kind": "outlook", "address": address} | _microsoft(dialogue, domain_of(address))


def sign_in(dialogue: Dialogue, plan: Plan) -> bool:
    """Signs the mailbox in, and returns whether it works. If not, `sayso connect` tries again."""
    dialogue.say("\nNow sign the mailbox in. Ctrl-C leaves that for later.")
    try:
        connect_channel(plan.config_file, MAILBOX)
    except KeyboardInterrupt:
        dialogue.say()
        return False
    except SaysoError as error:
        dialogue.say(str(error))
        return False
    dialogue.show(f"ok    mailbox {MAILBOX}: It is signed in and ready. Nothing was sent.")
    return True


def sheet_settings(dialogue: Dialogue, plan: Plan) -> dict[str, Any]:
    """Asks who signs in for a Google Sheet, and with which client. Gmail's serves for both."""
    mailbox = plan.sections["mailboxes"][MAILBOX]
    if mailbox.get("client_secret"):
        dialogue.say("In the Cloud project of the mailbox's client, enable the Google Sheets API.")
        client = {key: mailbox[key] for key in ("client_id", "client_secret")}
    else:
        intro = _GOOGLE.format(api="Google Sheets API")
        question = Question("--client-id", "The client's ID", intro, remembers=True)
        client = _google_client(dialogue, plan, dialogue.ask(question, _one_word))
    prompt = "The Google account that may open the sheet"
    question = Question("", prompt, default=mailbox["address"], remembers=True)
    return client | {"account": dialogue.ask(question, _one_word)}


def store_sheet_grant(plan: Plan, config: Config) -> None:
    """Stores the grant that was given during the questions, if the records are read with it."""
    settings = config.records.get(RECORDS)
    if plan.sheet_grant and isinstance(settings, SignInSettings) and (app := settings.app()):
        with closing(open_database(config.database_url)) as database:
            LazyTokenStore(config, RECORDS, database).token_store.store(app, plan.sheet_grant)


def _google_client(dialogue: Dialogue, plan: Plan, client_id: str) -> dict[str, Any]:
    question = Question(CLIENT_SECRET.flag, "Its secret (hidden)", is_secret=True, remembers=True)
    secret = dialogue.ask(question, _one_word)
    return {
        "client_id": client_id,
        "client_secret": plan.variable(CLIENT_SECRET.variable, secret),
    }


def _microsoft(dialogue: Dialogue, domain: str) -> dict[str, Any]:
    question = Question("--client-id", "The client ID of the app that reads", _MICROSOFT)
    reads = dialogue.ask_or_go_back(question, _one_word)

    def another(text: str) -> str:
        if text == reads:
            raise ValueError("that is the app that reads. Sending needs a second one")
        return _one_word(text)

    sends = dialogue.ask(Question("--send-client-id", "That of the app that sends"), another)
    is_personal = provider_of_domain(domain) and not domain.endswith(".onmicrosoft.com")
    question = Question("--tenant", "The tenant", default="common" if is_personal else domain)
    return {
        "tenant": dialogue.ask(question, _tenant),
        "client_id": reads,
        "send_client_id": sends,
    }


def _one_word(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,200}", text.strip()):
        raise ValueError("copy it again, whole and without spaces")
    return text.strip()


def _tenant(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,200}", text):
        raise ValueError("write the directory's ID, or a domain of it such as shop.onmicrosoft.com")
    return text
