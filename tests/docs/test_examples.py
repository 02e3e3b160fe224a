"""Runs every example that has no mark, in the folder of a small shop."""

import mailbox
import re
from contextlib import closing

import psycopg
import pytest

from tests.docs.command_lines import calls_in
from tests.docs.pages import PAGES, blocks_of
from tests.docs.reader import RUNNABLE, Reader, steps_of
from tests.support import mails
from tests.support.installation import Installation
from tests.support.llm import ScriptedLlm
from tests.support.mailboxes import LocalMailbox, mails_in
from tests.support.site import Site
from tests.support.waiting import eventually, free_port

pytestmark = pytest.mark.usefixtures("linux", "language_model")

TUTORIALS = ("tutorial-gate.md", "tutorial-assistant.md")  # Each starts in an empty folder.
DATABASE = "postgresql://owner@db.example/sayso"
NEED_SAYSO_STOPPED = {"run", "demo", "restore", "db"}
# Commands that would reach beyond the test's folder and its own server.
LEAVES_THE_SHOP = re.compile(
    r"\b(sudo|docker|systemctl|ssh|git|pip|pytest|uvx|uv (?!run sayso))\b|\.ci/"
    r"|https?://(?!127\.0\.0\.1:8470)"
    r"|sayso (init|connect|service (?!.*--print))"
)


def examples_on(page):
    return [each for each in page.blocks if each.language in (*RUNNABLE, "sql") and not each.mark]


def commands_on(page):
    shell = (each for each in examples_on(page) if each.language in ("sh", "console"))
    return [command for block in shell for command, _ in steps_of(block)]


def new_shop(folder):
    site = Site(folder, LocalMailbox(folder))
    site.configure(
        reviewers={"owner": {}},
        records={"orders": site.settings["records"]["requests"]},
        desk={"records": "orders"},
        agents={"inbox": {"mailboxes": {"owner": "support"}, "operations": ["create_token"]}},
    )
    question = mails.mail()
    answer = mails.mail("Soon.", sender=mails.SHOP, to=mails.ADA, replying_to=question)
    site.mailbox.deliver(question)
    for name, mail in (("Inbox.mbox", question), ("Sent.mbox", answer)):
        with closing(mailbox.mbox(folder / name)) as export:
            export.add(mail)
    (cases,) = (each.text for each in blocks_of("backtest.md") if each.language == "json")
    files = {"question.eml": question.as_string(), "invoice.pdf": "%PDF-", "cases.jsonl": cases}
    for name, text in files.items():
        (folder / name).write_text(text)
    return site


@pytest.fixture(scope="module")
def running_shop(tmp_path_factory):
    with closing(Installation(new_shop(tmp_path_factory.mktemp("shop"))).start("all")) as shop:
        yield shop.healthy()


@pytest.fixture
def reader(page, request, tmp_path):
    """A reader in the shared running shop, or in a stopped one if the page needs that."""
    commands = commands_on(page)
    strays = [each for each in commands if LEAVES_THE_SHOP.search(each)]
    assert strays == [], "These need a mark: see CONTRIBUTING.md."
    if any(set(call[:1]) & NEED_SAYSO_STOPPED for each in commands for call in calls_in(each)):
        shop, stand_ins = Installation(new_shop(tmp_path)), {}
        request.addfinalizer(shop.close)
        if any(DATABASE in each for each in commands):
            url = request.getfixturevalue("postgres").new_database(migrated=False)
            stand_ins[DATABASE] = url
        made = Reader(tmp_path, shop.site.port, stand_ins)
    else:
        shop = request.getfixturevalue("running_shop")

        def approve_all():
            for card in shop.owner.cards():
                shop.owner.decide("approve", card)

        made = Reader(shop.site.folder, shop.site.port, meanwhile=approve_all)
    with closing(made):
        yield made


@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if examples_on(each) and each.path.name not in TUTORIALS],
    ids=lambda page: page.name,
)
def test_every_example_works_as_the_page_says(page, reader):
    for block in examples_on(page):
        if block.language == "sql":
            with psycopg.connect(reader.here(DATABASE)) as connection:
                connection.execute(block.text)
        else:
            reader.follow(block)


def follow_tutorial(name, folder, stand_ins):
    """Runs the tutorial from start to end, and returns the mails that were sent."""
    with closing(Reader(folder, free_port(), stand_ins)) as reader:
        for block in blocks_of(name):
            if not block.mark:
                reader.follow(block)
        return eventually(lambda: mails_in(folder / "sent"), "a sent mail")


def test_the_gates_tutorial_sends_buys_and_shares_once_each(tmp_path):
    stand_ins = {"uv run --with mcp": "python", "uv, run, --with, mcp": "python"}
    (sent,) = follow_tutorial(TUTORIALS[0], tmp_path, {"8471": str(free_port())} | stand_ins)
    for name in ("purchases.txt", "shares.txt"):
        assert len((tmp_path / name).read_text().splitlines()) == 1
    assert (sent["To"], mails.text_of(sent)) == (mails.ADA, "It leaves today.")


def test_the_assistants_tutorial_sends_its_reply_in_the_thread(tmp_path):
    with closing(ScriptedLlm()) as llm:
        llm.answers = [
            *["Yes, from Ada [m1]."] * 2,  # Wrong, the second time.
            ("search_mail", {"sender": "Ada"}),
            ("draft_reply", {"id": "m1", "text": "Friday is fine."}),
            "She wants it at her office on Friday [m1].",
        ]
        (sent,) = follow_tutorial(TUTORIALS[1], tmp_path, {"http://127.0.0.1:8080/v1": llm.url})
    assert (sent["In-Reply-To"], mails.text_of(sent)) == (
        "<first@customer.example>",
        "Friday is fine.",
    )
