"""The connections page. Gmail, Telegram and the LLM are emulators."""

from contextlib import closing

import pytest

from sayso.gate import alerts
from sayso.net.oauth.app import GrantLapsed
from sayso.net.oauth.token_store import grant_name_of
from sayso.review.chat.people import Audience
from sayso.review.health import visible_problems
from sayso.store import health
from tests.review.overview.reading import connections
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.mailboxes import GmailMailbox
from tests.support.site import Site

MODEL = {"provider": "openai-compatible", "name": "small", "api_key": "hush-key"}
MODEL |= {"base_url": "http://127.0.0.1:9/hush-path"}  # Nothing here calls it.


def beat(sayso, waiting_for=None):
    body = {"leases": {}, "waiting_for": waiting_for}
    assert sayso.api("worker", "agent").post("/jobs/heartbeat", body).status_code == 204
    health.report(sayso.courier_services.database, "process", "courier")


@both_databases
def test_each_part_says_when_it_last_worked_and_what_to_do_when_it_stops(sayso):
    sayso.sent_reply()
    browser = Browser(sayso)
    beat(sayso)
    parts = connections(browser)
    assert list(parts) == ["support", "requests", "Local classifier", "Server", "Agent", "Courier"]
    assert [name for name, words in parts.items() if f"{name} Working" not in words] == []
    assert "never" not in str(parts) and "2 rows" in parts["requests"]

    sayso.receive()
    sayso.owner.approve(sayso.card())
    sayso.site.records_file.unlink()
    sayso.run_until_idle()
    sayso.clock.advance(minutes=1)
    parts = connections(browser)
    assert "Not working" in parts["requests"] and "There is no file" in parts["requests"]
    assert "Not working" in parts["Courier"] and "sayso run courier" in parts["Courier"]
    assert "Needs a look" in parts["support"] and "courier is not running" in parts["support"]
    assert "An approved message is held" in parts["support"]
    assert "Needs a look" in parts["Local classifier"]
    assert "Last seen: 20" in parts["Agent"]


@pytest.mark.parametrize("subject_of", [alerts.subject_of_source, grant_name_of])
def test_an_alert_about_a_source_is_for_those_whose_desks_ask_it(sayso, subject_of):
    with sayso.courier_services.database.write() as transaction:
        for source in ("salaries", "requests"):
            alerts.raise_for_account(transaction, "outage", subject_of(source), f"No {source}.")
    owner, sam = Browser(sayso), Browser(sayso, "sam")
    assert "No requests." in owner.read("/") and "salaries" not in owner.read("/")
    assert "No requests." in sam.read("/") and "No salaries." in sam.read("/")
    team = Audience(sayso.courier_services, None)
    assert team.is_notified_of(subject_of("requests")) and not team.is_notified_of(
        subject_of("salaries")
    )

    owner.submit("/alerts/1/clear")
    assert "No salaries." in sam.read("/")
    sam.submit("/alerts/1/clear")
    assert "salaries" in sam.read("/log.csv") and "salaries" not in owner.read("/log.csv")


def test_anothers_mailbox_and_its_records_are_not_named(sayso):
    health.report(
        sayso.courier_services.database, "records", "salaries", "The file is gone.", ok=False
    )
    beat(sayso)
    words = Browser(sayso).read("/connections")
    assert "Nothing is known to be wrong" in words
    assert "payroll" not in words and "salaries" not in words
    assert "Not working: payroll, salaries." in Browser(sayso, "sam").read("/connections")

    found = sayso.app.state.server.health_problems()
    for name, count in (("owner", 0), ("sam", 2)):
        reviewer = sayso.services.identify(sayso.api("reviewer", name).token, ["reviewer"]).actor
        assert len(visible_problems(sayso.services, reviewer, found)) == count


def test_a_models_outage_and_a_useless_answer_show_without_its_key_or_address(sayso):
    sayso.restart(model=MODEL, desk={"classifier": "model"})
    browser = Browser(sayso)
    beat(sayso)
    assert "LLM No news yet openai-compatible · small" in connections(browser)["LLM"]
    sayso.receive()
    beat(sayso, "The model answers with status 401. Check `model.api_key`.")
    assert "status 401. Check model.api_key." in connections(browser)["LLM"]

    sayso.classifier.says("no such category")
    sayso.receive(sender="ben@customer.example")
    beat(sayso)
    words = connections(browser)["LLM"]
    assert "no usable answer for the last mail" in words and "Last used for you: 20" in words
    assert "hush" not in browser.client.get("/connections").text


def test_an_llm_that_only_words_replies_counts_as_used_once_it_has(sayso):
    sayso.restart(model=MODEL, desk={"wording": "model"})
    browser, classify = Browser(sayso), sayso.classifier.answer
    sayso.sent_reply()
    beat(sayso)
    assert "LLM No news yet" in connections(browser)["LLM"]
    sayso.classifier.answer = lambda task: classify(task) | {"wording": "Hello, {status}."}
    sayso.receive()
    beat(sayso)
    assert "LLM Working" in connections(browser)["LLM"]


def test_an_assistants_unanswered_question_shows_to_the_one_who_asked(sayso):
    sayso.restart(model=MODEL, agents={"inbox": {"mailboxes": {"owner": "support"}}})
    asked = sayso.owner.post("/assistant/turns", {"text": "Any news?", "agent": "inbox"})
    assert asked.status_code == 201
    sayso.clock.advance(hours=1)
    owner, sam = Browser(sayso), Browser(sayso, "sam")
    beat(sayso)
    assert "Your last question got no answer" in connections(owner)["LLM"]
    assert "No news yet" in connections(sam)["LLM"]


def test_a_refused_send_and_a_lapsed_grant_name_their_fix_and_no_secret(tmp_path, sqlite_url):
    with closing(GmailMailbox()) as gmail, closing(InProcess(Site(tmp_path, gmail))) as sayso:
        browser = Browser(sayso)
        assert "support: to send Granted" in browser.read("/credentials")
        gmail.provider.fail(gmail.SEND, gmail.error(400, "invalidArgument"))
        sayso.owner.approve(sayso.bot.draft())
        sayso.run_until_idle()
        beat(sayso)
        assert "Its last send failed." in connections(browser)["support"]
        sayso.sent_reply()
        beat(sayso)
        assert "support Working" in connections(browser)["support"]

        gmail.provider.revoke()
        with pytest.raises(GrantLapsed):
            sayso.watch.read()
        words = connections(browser)["support"]
        assert words.count("Google no longer lets Sayso read as help@shop.example.") == 1
        assert "Not working" in words and "sayso connect support" in words
        assert "support: to read Lapsed" in browser.read("/credentials")
        paths = ("/connections", "/credentials", "/log", "/log.csv")
        pages = "".join(browser.client.get(path).text for path in paths)
        for secret in (*gmail.secrets.values(), "token-", sayso.owner.token[-48:]):
            assert secret not in pages


def test_a_calendar_and_a_sheet_that_nobody_has_connected_name_their_commands(sayso):
    client = {"client_id": "client", "client_secret": "hush", "token_url": "https://127.0.0.1:9"}
    calendar = {"kind": "calendar", "address": "ann@shop.example"} | client
    sheet = {"kind": "google_sheet", "spreadsheet": "1" * 44, "range": "Orders"} | client
    sheet |= {"account": "ann@shop.example"}
    records = sayso.site.settings["records"]
    records["old orders"] = sheet | {"columns": records["requests"]["columns"]}
    sayso.restart(accounts={"diary": calendar, "sams": calendar | {"owners": ["sam"]}})
    browser = Browser(sayso)
    parts, listed = connections(browser), browser.read("/credentials")
    assert "Not working" in parts["diary"] and "sayso connect diary" in parts["diary"]
    assert "sayso connect 'old orders' --records" in parts["old orders"]
    assert listed.count("Not granted") == 2
    assert "sams" not in f"{parts} {listed}" and "hush" not in f"{parts} {listed}"


def test_a_bot_shows_its_last_post_and_a_second_poller(site):
    with closing(SteppedChat("telegram", site)) as chat:
        browser = Browser(chat.sayso)
        assert "No news yet You review there." in connections(browser)["Telegram"]
        chat.sayso.bot.draft()
        chat.message("It leaves today.")
        assert "Telegram Working" in connections(browser)["Telegram"]
        chat.service.fail("second_poller", method="getUpdates")
        chat.listen()
        words = connections(browser)["Telegram"]
        assert "Not working" in words and "Another program polls" in words
        assert chat.secrets["TELEGRAM_TOKEN"] not in browser.client.get("/connections").text
