"""`sayso connect`, and the life of a grant."""

import re
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from sayso.channels.mailbox import MailboxDown
from sayso.channels.opening import open_reader, open_token_store
from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.inbox.services import Services
from sayso.net.oauth import token_store
from sayso.net.oauth.app import GrantLapsed
from sayso.net.oauth.consent import Loopback
from sayso.processes.courier.dispatch import open_sender
from sayso.roles import Role
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.in_process import InProcess
from tests.support.mail_servers import PASSWORD
from tests.support.mailboxes import consent_in_a_browser, make_mailbox, store_grants
from tests.support.mails import mail
from tests.support.site import Site

on_gmail = pytest.mark.parametrize("mailbox", ["gmail"], indirect=True)
on_outlook = pytest.mark.parametrize("mailbox", ["outlook"], indirect=True)


@pytest.fixture(params=["gmail", "outlook"])
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


@pytest.fixture
def connect(site, monkeypatch):
    """Runs the command as a person would whose browser is on another machine."""

    def paste():
        return consent_in_a_browser(re.findall(r"http\S+/authorize\S+", sys.stderr.getvalue())[-1])

    monkeypatch.setattr("builtins.input", paste)
    return lambda *options: sayso_command(site, "connect", "support", "--no-browser", *options)


def grants_in(site):
    with site.database() as connection:
        rows = connection.exec_driver_sql("SELECT purpose, sealed FROM grants")
        return {purpose: bytes(sealed) for purpose, sealed in rows}


def test_pasting_two_addresses_connects_and_no_token_is_shown_or_stored_plain(site, connect):
    result = connect()
    assert (result.status, "is connected" in result.out) == (0, True)
    assert set(grants_in(site)) == {"read", "send"}
    seen = result.out + result.err + str(grants_in(site))
    private = (*site.mailbox.provider.issued, *site.mailbox.secrets.values())
    assert [each for each in private if each in seen] == []


def test_a_browser_on_this_machine_needs_no_pasting(site, monkeypatch):
    def browse(url):
        back = consent_in_a_browser(url).replace("localhost", "127.0.0.1")
        for address in (back.partition("?")[0] + "favicon.ico", back):
            httpx2.get(address, trust_env=False).raise_for_status()
        return True

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", browse)
    assert (sayso_command(site, "connect", "support").status, len(grants_in(site))) == (0, 2)


def test_the_listener_for_the_browser_answers_under_no_other_name():
    with closing(Loopback()) as loopback:
        url = f"http://127.0.0.1:{loopback.port}"
        foreign = httpx2.get(f"{url}/a", headers={"Host": "shop.example"}, trust_env=False)
        httpx2.get(f"{url}/b", trust_env=False)
        assert (foreign.status_code, loopback.wait_for(bool)) == (421, "/b")


@on_gmail
def test_connect_warns_of_a_grant_that_google_will_end(site, connect, monkeypatch):
    assert "Warning" not in connect().err
    provider, usual = site.mailbox.provider, site.mailbox.provider.tokens_for

    def in_testing(*asked):
        grant, tokens = usual(*asked)
        return grant, tokens | {"refresh_token_expires_in": 604799}

    monkeypatch.setattr(provider, "tokens_for", in_testing)
    result = connect()
    assert result.status == 0
    assert re.search("end this grant in 7 days.*Testing.*privacy policy", result.err)


@on_outlook
def test_connect_names_the_consent_that_a_file_needs(site):
    file = {"kind": "file", "link": "https://shop.sharepoint.com/:x:/g/orders"}
    file |= {"account": "sam@shop.example", "client_id": "files-app"}
    file["columns"] = {"id": "Number", "status": "Status", "contacts": "Mail"}
    site.configure(records=site.settings["records"] | {"drive": file})
    result = sayso_command(site, "connect", "drive", "--no-browser", typed="")
    assert re.search("administrator.*\n.*grant Files.Read.All to app files-app", result.err)


@on_outlook
def test_a_device_code_connects_after_the_administrators_checklist(site, connect):
    result = connect("--device")
    assert (result.status, len(grants_in(site))) == (0, 2)
    for words in ("Consent", "Send As", "MessageCopyForSentAsEnabled", "WXYZ-1234"):
        assert words in result.err


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"signed_in_as": "sam@home.example"}, "is for sam@home.example.* Sign in as help@"),
        ({"also_grants": {"Mail.Send"}}, "also allows mail.send"),
        ({"unticked": {"Mail.Read", "https://www.googleapis.com/auth/gmail.readonly"}}, "lacks"),
        ({"declines": True}, "gave no grant .access_denied"),
    ],
)
def test_a_wrong_grant_is_refused_with_the_fix(site, connect, change, complaint):
    vars(site.mailbox.provider).update(change)
    result = connect()
    assert re.search(complaint, result.err.splitlines()[-1])
    assert (result.status, grants_in(site)) == (1, {})


@on_gmail
def test_an_address_from_another_sign_in_is_refused(site):
    pasted = "http://127.0.0.1:1/?code=abc&state=other\n"
    result = sayso_command(site, "connect", "support", "--no-browser", typed=pasted)
    assert (result.status, "no answer to this sign-in" in result.err) == (1, True)
    assert site.mailbox.provider.count("/token") == 0


@on_gmail
def test_connect_names_an_alias_that_gmail_would_replace(site, connect):
    site.configure(mailbox={"aliases": ["orders@shop.example"]})
    result = connect()
    assert (result.status, "would not send from orders@shop.example" in result.err) == (1, True)


def test_a_mailbox_without_oauth_has_nothing_to_connect(local_site):
    for name, complaint in (("support", "does not use OAuth"), ("typo", "Name one of: support")):
        result = sayso_command(local_site, "connect", name)
        assert (result.status, complaint in result.err) == (2, True)


@on_outlook
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"send_client_id": None}, "send_client_id: this key is missing"),
        ({"send_client_id": "read-app-id"}, "Register a second app"),
        ({"shared": True}, "Name a member"),
        ({"aliases": ["orders@shop.example"]}, "SendFromAliasEnabled"),
        ({"token_url": "http://login.example/token"}, "must start with https"),
    ],
)
def test_a_setting_that_would_weaken_a_promise_is_refused(site, change, complaint):
    site.configure(mailbox=change)
    with pytest.raises(ConfigError, match=complaint):
        load_config(site.config_file, Role.CONSOLE)


def test_the_servers_keys_read_and_cannot_send(sayso):
    for path in sayso.site.folder.glob("state/keys/courier/*"):
        path.unlink()
    with closing(open_reader(sayso.services, "support")) as reader:
        reader.check()
    with pytest.raises(MailboxDown, match=r"no readable send-grants\.key"):
        open_sender(sayso.services, "support").check()


def test_a_grant_is_not_used_for_another_address(sayso):
    with pytest.raises(MailboxDown, match=r"made for other settings.* `sayso connect support`"):
        sayso.restart(mailbox={"address": "sales@shop.example"})


def test_the_newest_refresh_token_is_used_after_a_restart(sayso):
    refreshes = sayso.mailbox.provider.count("/token")
    for _ in range(2):
        sayso.clock.advance(hours=2)
        sayso.restart()
    assert sayso.sent_reply()
    assert sayso.mailbox.provider.count("/token") == refreshes + 4


@on_outlook
@both_databases
def test_many_processes_refresh_once_and_the_database_stays_writable(sayso):
    provider, is_asked, may_answer = sayso.mailbox.provider, threading.Event(), threading.Event()
    provider.fail("/token", lambda: is_asked.set() or (may_answer.wait(60) and None))
    refreshes, app = (
        provider.count("/token"),
        sayso.courier_services.config.mailboxes["support"].app("read"),
    )
    sayso.clock.advance(hours=2)

    def token(_):
        courier_services = Services(sayso.courier_services.config, sayso.clock)
        with closing(courier_services.database):
            return open_token_store(courier_services, "support").token(app)

    with ThreadPoolExecutor(4) as pool:
        tokens = pool.map(token, range(4))
        assert is_asked.wait(60)
        assert sayso.bot.draft()
        may_answer.set()
        assert (len(set(tokens)), provider.count("/token")) == (1, refreshes + 1)


@on_outlook
def test_a_lock_that_a_dead_process_left_runs_out(sayso):
    sayso.clock.advance(hours=2)
    until = int(sayso.clock().timestamp() * 1000) + 1000
    sayso.site.tamper("UPDATE grants SET lease_id = 'dead', lease_until = :until", until=until)
    sayso.clock.advance(seconds=token_store.LEASE.seconds)
    assert sayso.sent_reply()


def test_a_lapsed_grant_alerts_once_and_the_backlog_follows_reconnection(sayso, connect):
    sayso.mailbox.provider.revoke()
    sayso.mailbox.deliver(mail())
    for _ in range(3):
        with pytest.raises(GrantLapsed) as caught:
            sayso.watch.read()
        sayso.clock.advance(minutes=6)
    (alert,) = sayso.owner.get("/alerts").json()["items"]
    assert (alert["kind"], "`sayso connect support`" in alert["message"]) == ("grant_lapsed", True)
    assert "token-" not in str(caught.value)

    assert connect().status == 0
    sayso.run_desk()
    assert (sayso.owner.alerts(), len(sayso.owner.cards())) == ([], 1)


def test_a_lapsed_send_grant_alerts_before_any_send_and_holds_the_reply(sayso, connect):
    sayso.mailbox.provider.revoke(".send" if sayso.mailbox.settings["kind"] == "gmail" else ".Send")
    sayso.pass_time(hours=2)
    assert sayso.owner.alerts() == ["grant_lapsed"]
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.mailbox.send_requests) == ("approved", 0)

    assert connect("--only", "send").status == 0
    sayso.pass_time(minutes=1)
    assert (len(sayso.sent()), sayso.owner.alerts()) == (1, [])


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (Reply(503), "Cannot sign in"),
        (Reply(429, {"error": "rate_limit_exceeded"}), "HTTP 429"),
        (Reply(400, {"error": "internal_failure"}), "passes by itself"),
        (Reply(400, {"error": {"message": "token-secret"}}), "unreadable"),
        (Reply(403, b"<html>token-secret</html>"), "HTTP 403"),
        (Reply(200, {"access_token": "token-secret", "expires_in": "soon"}), "unreadable"),
    ],
)
@on_gmail
def test_an_outage_of_the_sign_in_is_no_lapse_and_is_not_quoted(sayso, answer, complaint):
    sayso.mailbox.provider.fail("/token", answer)
    sayso.clock.advance(hours=2)
    with pytest.raises(MailboxDown, match=complaint) as caught:
        sayso.watch.read()
    assert "token-secret" not in "".join(traceback.format_exception(caught.value))
    assert (sayso.watch.read(), sayso.owner.alerts()) == (True, [])


def test_xoauth2_signs_in_to_dovecot_and_postfix(tmp_path, sqlite_url, mailbox, server_mailbox):
    """The servers take one token. Each grant's first is another, as if revoked."""
    provider, is_google = mailbox.provider, mailbox.settings["kind"] == "gmail"
    oauth = {key: value for key, value in mailbox.settings.items() if key != "api_url"}
    imap = server_mailbox.without_proxies().settings
    imap |= oauth | imap | {"oauth": "google" if is_google else "microsoft", "password": None}
    server_mailbox.secrets, provider.signed_in_as = mailbox.secrets, server_mailbox.address
    site = Site(tmp_path, server_mailbox)
    store_grants(site)
    provider.fail("/token", lambda: setattr(provider, "next_access_token", PASSWORD), times=2)

    with closing(InProcess(site)) as sayso:
        assert sayso.sent_reply()["In-Reply-To"]
    assert len(grants_in(site)) == (1 if is_google else 2)
    assert provider.count("/token") == 2 * len(grants_in(site))
