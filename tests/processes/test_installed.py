"""Sayso outside its checkout, with only its core dependencies."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing

import httpx2
import lxml.html
import pexpect
import pytest

from tests.cli.wizard import stubs
from tests.docs.pages import blocks_of
from tests.docs.reader import missing_line
from tests.support import mails
from tests.support.installation import Installation
from tests.support.mail_servers import PASSWORD
from tests.support.paths import ROOT
from tests.support.record_files import save
from tests.support.waiting import eventually, free_port

MOST_ANSWERS = 14


def install(source, folder):
    if not shutil.which("uv"):
        pytest.skip("uv is not on the PATH")
    if source == "git" and not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is no git checkout")

    def uv(*arguments):
        subprocess.run(["uv", "--quiet", *arguments], cwd=folder, check=True)

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", "dist", ROOT)
        (requirement,) = (folder / "dist").glob("*.whl")
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", requirement)
    return folder / "venv/bin/sayso"


@pytest.mark.slow
def test_an_install_from_git_answers_a_mail(local_site, language_model):
    with closing(Installation(local_site, [install("git", local_site.folder)])) as sayso:
        sayso.start("all").healthy()
        ada = sayso.new_customer()
        ada.writes()
        sayso.reaches(sayso.owner.approve(ada.card()), "sent")
        sayso.client.post(sayso.command("login", "--reviewer", "owner").stdout.strip())
        pages = [sayso.client.get(path).status_code for path in ("/", "/static/sayso.css")]
        assert (len(ada.inbox()), pages) == (1, [200, 200])


def test_from_a_wheel_to_a_first_approved_reply_takes_about_a_dozen_answers(
    tmp_path, server_mailbox, language_model
):
    """The way of tutorial-desk.md, with one more question: this server's issuer is private."""
    blocks = blocks_of("tutorial-desk.md")
    (orders,) = (each.text for each in blocks if each.language == "csv")
    (help_page,) = (each.text for each in blocks if each.language == "markdown")
    (start,) = (each.text for each in blocks if each.text.startswith("$ sayso run"))
    question, reply = (each.text for each in blocks if each.language == "text")
    sayso, shop, port = install("wheel", tmp_path), tmp_path / "my shop", free_port()
    shop.mkdir()
    save(shop / "orders.csv", orders)
    save(shop / "help.md", help_page)

    assert answer_init(sayso, shop, server_mailbox) <= MOST_ANSWERS

    with (
        at_a_terminal(sayso, shop, ["run"], SAYSO_LISTEN=f"127.0.0.1:{port}") as terminal,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as browser,
    ):
        terminal.expect(r"(http://\S+/signin/\S+)\r\n")
        shown = start.partition("\n")[2].replace("8470", str(port))
        assert missing_line(shown, terminal.before + terminal.after) is None
        submit(browser, terminal.match[1], "//main//form")
        eventually(lambda: browser.get("/healthz").is_success, "/healthz", 120)
        server_mailbox.deliver(mails.mail(question, to=server_mailbox.address))
        cards = eventually(
            lambda: page(browser, "/").xpath("//a[contains(@href, '/cards/')]/@href")
        )
        assert server_mailbox.received_by(mails.ADA) == []
        submit(browser, cards[0], "//form[@id = 'composer']")
        (sent,) = eventually(lambda: server_mailbox.received_by(mails.ADA), "the reply")
        assert browser.get("/static/sayso.css").is_success
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    assert mails.text_of(sent).strip() == reply.strip()
    assert sent["From"] == f"The Shop <{server_mailbox.address}>"


def answer_init(sayso, shop, mailbox):
    """Returns how many questions it asked. Discovery can reach only the two stubs."""
    typed = {
        "Its address": mailbox.address,
        "The issuer's": str(mailbox.servers.ca_file),
        "Password": PASSWORD,
        "The spreadsheet": f"{shop}/orders.csv ".replace(" ", "\\ ", 1),  # As if dragged in.
        "Your help pages": "help.md",
        "Which playbooks": "status, return, question",
        "Find an order": "yes",
        "Name": "The Shop",
    }
    asked = 0
    with closing(stubs.Dns()) as names, closing(stubs.Web()) as web:
        names.announce(mailbox.servers)
        words = ["init", "--dns-server", f"127.0.0.1:{names.port}"]
        with at_a_terminal(
            sayso, shop, words, https_proxy=web.url, no_proxy="localhost"
        ) as terminal:
            while asked <= MOST_ANSWERS and terminal.expect([r"\n> ([^\n]*): $", pexpect.EOF]) == 0:
                assert PASSWORD not in terminal.before
                prompt, asked = terminal.match[1], asked + 1
                terminal.sendline(next((typed[k] for k in typed if prompt.startswith(k)), ""))
            ending = terminal.before
    assert terminal.exitstatus == 0, ending
    return asked


def at_a_terminal(sayso, folder, words, **variables):
    options = {"env": os.environ | {"TERM": "dumb"} | variables, "dimensions": (50, 200)}
    return pexpect.spawn(str(sayso), words, cwd=folder, encoding="utf-8", timeout=120, **options)


def page(browser, url):
    return lxml.html.fromstring(browser.get(url).text)


def submit(browser, url, xpath):
    (form,) = page(browser, url).xpath(xpath)
    time.sleep(1)  # The server refuses a Send in a page's first moment.
    assert browser.post(form.action or url, data=dict(form.form_values())).status_code == 303
