"""The questions about the mailbox, on Dovecot and Postfix."""

import re
import sys
from base64 import b64encode
from contextlib import closing
from types import SimpleNamespace

import pytest

from sayso.roles import Role
from tests.cli.wizard.newcomer import ADDRESS, UNTESTED
from tests.support.commands import sayso_command
from tests.support.emulators import gmail
from tests.support.mail_servers import PASSWORD
from tests.support.mailboxes import consent_in_a_browser

GATE = ("--gate", "--no-telegram", "--from-name", "")
LATER = KeyboardInterrupt()  # In place of the sign-in with Google or Microsoft.


@pytest.fixture
def servers(mail_servers):
    imap, smtp = f"localhost:{mail_servers.imap_port}", f"localhost:{mail_servers.submission_port}"
    trusted = ("--ca-file", mail_servers.ca_file)
    return SimpleNamespace(
        imap=imap, smtp=smtp, trusted=trusted, named=("--imap", imap, "--smtp", smtp)
    )


def test_the_hosts_are_shown_before_the_password_and_nothing_is_sent(newcomer, names, fronts):
    names.records["shop.example MX"] = ["1 smtp.google.com."]
    result = newcomer.types("help", "Help@Shop.example ", "wrong", PASSWORD, flags=GATE)
    before, between, after = result.said.split("> Password")
    assert "Write one plain address" in before
    assert "will go to imap.gmail.com:993 and smtp.gmail.com:465" in before
    assert "https://myaccount.google.com/apppasswords" in before
    assert "refused the sign-in of help@shop.example. Check the password" in between
    assert "It is ready to send" in after
    assert (newcomer.mailbox.password_to("read"), fronts.smtp.accepted) == (PASSWORD, [])
    assert PASSWORD not in result.err + result.out + newcomer.config_file.read_text()


@pytest.mark.parametrize(
    ("address", "kept"),
    [("shop@gmail.com", "abcdefghijklmnop"), ("shop@gmx.de", "abcd efgh\xa0ijkl mnop ")],
)
def test_only_googles_app_password_loses_its_spaces(newcomer, address, kept):
    newcomer.types(address, "abcd efgh\xa0ijkl mnop ", flags=(*GATE, "--no-check"))
    assert newcomer.mailbox.password_to("read") == kept


def test_a_private_issuer_is_asked_for_before_the_password(newcomer, names, mail_servers):
    names.announce(mail_servers)
    answers = (ADDRESS, newcomer.has(), f"'{mail_servers.ca_file}' ", PASSWORD)
    result = newcomer.types(*answers, flags=GATE)
    assert "is not trusted" in result.said
    assert "This is no certificate" in result.said
    assert newcomer.mailbox.ca_file == mail_servers.ca_file.resolve()


def test_servers_that_are_not_found_are_asked_for_and_their_kind_of_tls_is_tried(newcomer, servers):
    answers = (ADDRESS, "https://x", servers.imap, servers.smtp, PASSWORD)
    newcomer.types(*answers, flags=(*GATE, *servers.trusted))
    found = (newcomer.mailbox.imap, newcomer.mailbox.smtp)
    assert found == (f"imaps://{servers.imap}", f"smtp://{servers.smtp}")


def test_after_a_wrong_server_the_password_is_not_asked_for_again(newcomer, servers):
    wrong = (servers.imap, "gone.shop.example", PASSWORD)
    right = ("servers", servers.imap, servers.smtp)
    result = newcomer.types(ADDRESS, *wrong, *right, flags=(*GATE, *servers.trusted))
    assert (result.status, "Cannot talk to gone.shop.example" in result.said) == (0, True)


def test_a_mistyped_address_and_the_username_can_be_corrected(
    newcomer, names, mail_servers, servers
):
    names.announce(mail_servers)
    answers = (
        "help@shpo.example",
        "",
        "mailbox",
        ADDRESS,
        "",
        "user",
        "sam@shop.example",
        PASSWORD,
    )
    newcomer.types(*answers, flags=(*GATE, *servers.trusted))
    assert (newcomer.mailbox.address, newcomer.mailbox.login) == (ADDRESS, "sam@shop.example")


def test_a_mailbox_that_is_out_of_reach_can_be_kept_untested(newcomer):
    result = newcomer.types("shop@gmail.com", "secret", "again", "keep", flags=GATE)
    assert result.said.count("Cannot talk to imap.gmail.com:993") == 2
    assert newcomer.mailbox.password_to("read") == "secret"


def test_a_password_from_the_environment_goes_nowhere_unasked(newcomer, servers, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "that of another project")
    flags = (*GATE, *servers.named, *servers.trusted)
    result = newcomer.types(ADDRESS, "", "password", PASSWORD, flags=flags)
    assert "refused" not in result.said
    assert newcomer.mailbox.password_to("read") == PASSWORD  # Though the variable is still set.


def test_a_script_must_confirm_hosts_that_only_dns_vouches_for(
    newcomer, names, mail_servers, servers
):
    names.announce(mail_servers)
    result = newcomer.scripts("--address", ADDRESS, "--gate", *servers.trusted)
    assert (result.status, "It can be read" in result.said, newcomer.files) == (2, False, [])
    confirmed = result.said.partition("give ")[2].partition(". Nothing")[0].split()
    assert (
        newcomer.scripts("--address", ADDRESS, "--gate", *servers.trusted, *confirmed).status == 0
    )


def test_a_script_is_told_of_an_untrusted_certificate_and_a_refused_password(newcomer, servers):
    flags = ("--address", ADDRESS, "--gate", *servers.named)
    untrusted, refused = (
        newcomer.scripts(*flags),
        newcomer.scripts(*flags, *servers.trusted, password="x"),
    )
    assert (untrusted.status, "Give --ca-file" in untrusted.said) == (2, True)
    assert (refused.status, "refused the sign-in" in refused.said, newcomer.files) == (1, True, [])


def test_a_password_that_reads_but_cannot_send_is_kept_and_another_is_asked_for(newcomer, fronts):
    # Both servers have one password, so the front plays a host that wants a second.
    def refuse_all_but_the_second(upstream, line, relay=fronts.smtp._relay):
        if line.upper().startswith(b"AUTH"):
            is_right = line.split()[-1] == b64encode(f"\0{ADDRESS}\0s3cret".encode())
            return b"235 ok\r\n" if is_right else b"535 5.7.8 no\r\n"
        return relay(upstream, line)

    fronts.smtp._relay = refuse_all_but_the_second
    flags = (*GATE, "--imap", "mail.shop.example:993", "--smtp", "mail.shop.example:465")
    script = newcomer.scripts("--address", ADDRESS, *flags)
    assert (script.status, "--smtp-password-file" in script.said, newcomer.files) == (1, True, [])

    result = newcomer.types(ADDRESS, PASSWORD, "wrong", "s3cret", flags=flags)
    assert result.said.count("mail.shop.example:465 refused the sign-in") == 2
    mailbox = newcomer.config(Role.COURIER).mailboxes["support"]
    assert (mailbox.password_to("read"), mailbox.password_to("send")) == (PASSWORD, "s3cret")
    assert "s3cret" not in result.err + newcomer.config_file.read_text()


def test_a_script_can_give_a_password_that_only_the_courier_gets(newcomer):
    newcomer.scripts(*UNTESTED, *GATE, "--smtp-password-file", newcomer.has("send.txt", "s3cret\n"))
    assert newcomer.config(Role.COURIER).mailboxes["support"].password_to("send") == "s3cret"
    assert newcomer.mailbox.smtp_password is None


def test_a_password_for_sending_from_the_environment_is_not_used_unasked(newcomer, monkeypatch):
    monkeypatch.setenv("MAIL_SMTP_PASSWORD", "that of another project")
    newcomer.types(PASSWORD, "", flags=(*UNTESTED, *GATE))
    assert newcomer.config(Role.COURIER).mailboxes["support"].password_to("send") == PASSWORD


def test_microsoft_is_never_asked_for_a_password(newcomer, names):
    names.records["shop.example MX"] = ["0 shop-example.mail.protection.outlook.com."]
    result = newcomer.types(ADDRESS, "read-app", "read-app", "send-app", "", LATER, flags=GATE)
    mailbox = newcomer.mailbox
    assert (mailbox.kind, mailbox.send_client_id) == ("outlook", "send-app")
    assert mailbox.tenant == "shop.example"
    assert "Next: sayso connect support" in result.said


def test_a_mailbox_that_only_filters_its_mail_at_microsoft_can_name_its_servers(
    newcomer, names, servers
):
    names.records["shop.example MX"] = ["0 shop-example.mail.protection.outlook.com."]
    answers = (ADDRESS, "", "servers", servers.imap, servers.smtp, PASSWORD)
    newcomer.types(*answers, flags=(*GATE, *servers.trusted))
    assert newcomer.mailbox.kind == "imap"


def test_a_script_can_give_microsofts_apps_and_who_signs_in(newcomer):
    apps = ("--client-id", "a", "--send-client-id", "b", "--username", "sam@outlook.com")
    newcomer.scripts(
        "--address", "shop@outlook.com", *apps, "--records", newcomer.has(), password=None
    )
    assert (newcomer.mailbox.login, newcomer.mailbox.tenant) == ("sam@outlook.com", "common")


def test_gmail_can_use_oauth_in_place_of_an_app_password(newcomer):
    result = newcomer.types(
        "shop@gmail.com", "", "google", "12-ab.apps.example", "s3cret", LATER, flags=GATE
    )
    mailbox = newcomer.mailbox
    assert (mailbox.kind, mailbox.client_secret.get_secret_value()) == ("gmail", "s3cret")
    assert "Next: sayso connect support" in result.said


@pytest.mark.parametrize("declines", [False, True])
def test_an_oauth_mailbox_is_signed_in_and_tested_or_else_keeps_its_files(newcomer, web, declines):
    def paste():
        query = re.findall(r"https://accounts\.google\.com/\S+?(\?\S+)", sys.stderr.getvalue())[-1]
        return consent_in_a_browser(f"{google.url}/authorize{query}")

    with closing(gmail.Gmail(ADDRESS)) as google:
        google.declines = declines
        web.emulated = dict.fromkeys(("oauth2.googleapis.com", "gmail.googleapis.com"), google.url)
        answers = (ADDRESS, gmail.CLIENT_ID, gmail.CLIENT_SECRET, *[paste] * (1 if declines else 2))
        result = newcomer.types(*answers, flags=(*GATE, "--oauth", "google"))
        doctor = sayso_command(newcomer, "doctor")
    assert (result.status, newcomer.mailbox.kind, google.delivered) == (0, "gmail", [])
    assert ("sayso connect support" in result.said.partition("Next:")[2]) == declines
    assert ("It is ready to send" in doctor.out) != declines
