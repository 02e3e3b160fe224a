"""`init` and `doctor` trust an `authserv_id` only where recent mail bears it out."""

from email.message import EmailMessage

import pytest

from sayso.cli.checks import check_proof
from sayso.config import load_config
from sayso.roles import Role
from tests.support.commands import sayso_command
from tests.support.mail_servers import PASSWORD

OURS, FORGED = "mx.host.example", "mx.forger.example"
ACTIONS = {
    "records": {
        "requests": {"kind": "shopify", "shop": "the-shop", "token": "reads"},
    },
    "accounts": {"shop": {"kind": "shopify", "shop": "the-shop", "token": "writes"}},
    "desk": {"actions": {"account": "shop"}},
}


def mail(domain, *servers, method="dmarc"):
    message = EmailMessage()
    for server in servers:
        message["Authentication-Results"] = f"{server}; {method}=pass header.from={domain}"
    message["From"], message["Subject"] = f"someone@{domain}", "Hello"
    message.set_content("Hello")
    return message


def from_domains(count, *servers, **options):
    return [mail(f"sender{number}.example", *servers, **options) for number in range(count)]


def verdicts(site, mails):
    for each in mails:
        site.mailbox.deliver(each)
    results = check_proof(load_config(site.config_file, Role.SERVER), "support")
    return " ".join(" ".join(str(each).split()) for each in results)


@pytest.mark.parametrize(
    ("mails", "fix"),
    [
        (from_domains(3, OURS, FORGED), f"Write `authserv_id: {OURS}` under `mailboxes.support`"),
        (from_domains(9, OURS) + from_domains(1), f"Write `authserv_id: {OURS}`"),
        (from_domains(3, OURS) + [mail("shop.example")] * 5, f"Write `authserv_id: {OURS}`"),
        ([mail("one.example", "mx.shop.example")] * 3, "Write `authserv_id: mx.shop.example`"),
        ([mail("one.example", "mx.shop.example")] * 2, "too little recent mail"),
        ([mail("one.example", "mx.myshop.example")] * 3, "too little recent mail"),
        ([], "too little recent mail"),
        ([mail("forger.example", FORGED)] * 20, "too little recent mail"),
        ([mail("forger.example", FORGED)] * 30 + from_domains(2), "No one server's"),
        (from_domains(5, FORGED) + from_domains(2), "No one server's"),
        (from_domains(5), "No one server's"),
        (from_domains(5, "`rm`"), "No one server's"),
        (from_domains(5, OURS, method="dkim"), "say nothing of DMARC"),
    ],
)
def test_a_desk_with_actions_is_told_how_to_prove_senders(local_site, mails, fix):
    local_site.configure(**ACTIONS)
    said = verdicts(local_site, mails)
    assert said.startswith("warn mailbox support: No sender can be proven")
    assert fix in said


@pytest.mark.parametrize(
    ("configured", "servers", "words"),
    [
        (OURS.upper(), [OURS], f"ok mailbox support: Senders are checked by {OURS}."),
        ("mx.old.example", [OURS], f"Write `authserv_id: {OURS}`"),
        (OURS, [], "a sender can forge it, so remove the key"),
    ],
)
def test_a_configured_id_is_compared_with_recent_mail(local_site, configured, servers, words):
    local_site.configure(mailbox={"authserv_id": configured})
    assert words in verdicts(local_site, from_domains(3, *servers))


def test_a_desk_without_actions_needs_none(local_site):
    assert verdicts(local_site, from_domains(3)) == ""


@pytest.mark.parametrize(("servers", "written"), [([OURS, FORGED], OURS), ([], None)])
def test_init_writes_the_id_and_marks_no_mail_as_read(
    local_site, server_mailbox, monkeypatch, servers, written
):
    for each in [*from_domains(3, *servers), mail("forger.example", *servers[:1], FORGED)]:
        server_mailbox.append(each)
    local_site.config_file = local_site.folder / "new" / "sayso.yaml"
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    keys = ("address", "imap", "smtp", "ca_file")
    flags = [f"--{key.replace('_', '-')}={server_mailbox.settings[key]}" for key in keys]

    result = sayso_command(local_site, "init", "--no-input", "--gate", *flags)

    mailbox = load_config(local_site.config_file, Role.SERVER).mailboxes["support"]
    assert mailbox.authserv_id == written
    assert ("cannot prove senders" in result.err) == (written is None)
    with server_mailbox.servers.imap(server_mailbox.address) as client:
        client.select_folder("INBOX", readonly=True)
        assert len(client.search("UNSEEN")) == 4
