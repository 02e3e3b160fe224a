"""What every kind of mailbox must do. A new kind adds itself to `make_mailbox`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sayso.channels.opening import open_browser, open_reader
from sayso.channels.search import Found, Query
from sayso.gate.outcome import CLAIM_LOST, Sent
from sayso.inbox.closing import BY_A_MOVE
from sayso.processes.courier.dispatch import open_sender
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.mails import ADA, mail, parse, raw_of, text_of
from tests.support.waiting import eventually


@pytest.fixture(params=KINDS)
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


@pytest.fixture
def browser(sayso):
    with closing(open_browser(sayso.services, "support")) as opened:
        yield opened


def subjects(sayso):
    return sorted(item["subject"] for item in sayso.owner.mails())


@both_databases
def test_a_new_mailbox_starts_from_now_unless_since_is_set(site):
    site.mailbox.deliver(mail(subject="Old"))
    with closing(InProcess(site)) as sayso:
        sayso.receive(subject="New")
        sayso.restart()
        sayso.run_desk()
        assert subjects(sayso) == ["New"]

        sayso.restart(mailbox={"since": "2020-01-01"})
        sayso.run_desk()
        assert subjects(sayso) == ["New", "Old"]


def test_mail_that_came_during_downtime_is_taken(sayso):
    sayso.mailbox.deliver(mail())
    sayso.restart()
    sayso.run_desk()
    assert sayso.card()


def test_a_mail_delivered_twice_or_seen_after_a_restart_is_one_job(sayso):
    question = sayso.receive()
    sayso.mailbox.deliver(b"Received: by another.example\r\n" + raw_of(question))
    sayso.restart()
    sayso.run_desk()
    assert (len(sayso.owner.mails()), len(sayso.owner.cards(""))) == (1, 1)
    assert len(sayso.classifier.questions) == 1


def test_different_mails_with_one_message_id_are_two_jobs(sayso):
    for subject in ("One", "Two"):
        sayso.receive(subject=subject, Message_ID="<same@customer.example>")
    assert subjects(sayso) == ["One", "Two"]


def test_two_mails_without_a_message_id_are_each_taken_once(sayso):
    for subject in ("One", "Two"):
        sayso.receive(subject=subject, Message_ID=None)
    sayso.run_desk()
    assert subjects(sayso) == ["One", "Two"]

    sayso.owner.approve(sayso.owner.cards()[0])
    sayso.run_until_idle()
    (reply,) = sayso.sent()
    assert ("In-Reply-To" in reply, "References" in reply) == (False, False)


def test_twelve_mails_of_one_moment_are_twelve_jobs_over_two_polls(sayso):
    for number in range(12):
        sayso.mailbox.deliver(mail(subject=f"Mail {number}", Date="Tue, 1 Dec 2026 09:00:00 +0000"))
        if number == 7:
            sayso.run_desk()
    sayso.run_desk()
    assert len(set(subjects(sayso))) == len(sayso.owner.mails()) == 12


@both_databases
def test_two_readers_on_one_mailbox_make_one_card_per_mail(sayso):
    for number in range(5):
        sayso.site.add_record(f"200{number}", ADA)
        sayso.mailbox.deliver(mail(f"What is the status of request 200{number}?"))

    def read(_):
        with closing(open_reader(sayso.courier_services, "support")) as reader:
            sayso.new_intake().read(reader)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(read, range(2)))
    sayso.run_desk()
    assert (len(sayso.owner.mails()), len(sayso.owner.cards())) == (5, 5)


def test_a_reply_arrives_once_in_the_thread_with_one_copy_in_sent(sayso):
    question = sayso.receive(References="<c1@home.example>", Message_ID="<c3@home.example>")
    card = sayso.owner.approve(sayso.card())
    for _ in range(3):
        sayso.pass_time(seconds=20)

    (reply,) = sayso.sent()
    assert text_of(reply) == card["message_text"]
    assert reply["From"] == f"The Shop <{sayso.mailbox.address}>"
    assert (reply["To"], reply["Subject"]) == (ADA, "Re: My request")
    assert reply["In-Reply-To"] == question["Message-ID"]
    assert reply["References"].split() == ["<c1@home.example>", "<c3@home.example>"]
    assert [copy["Message-ID"] for copy in sayso.mailbox.sent_folder()] == [reply["Message-ID"]]
    assert len(sayso.owner.mails()) == 1


def test_a_colleagues_reply_in_sent_cancels_the_card(sayso):
    question = sayso.receive()
    card = sayso.owner.approve(sayso.card())
    answer = mail("On its way.", sender=sayso.mailbox.address, to=ADA, replying_to=question)
    sayso.mailbox.file_in_sent(answer)

    sayso.post.send_next()

    assert (sayso.owner.status(card), sayso.sent()) == ("cancelled", [])


def test_a_move_to_spam_or_trash_closes_a_stop_and_nothing_else_does(sayso):
    sayso.classifier.says("other")
    fates = ("spam", "trash", "archive", "vanished", "left")
    stored = {
        each: sayso.mailbox.deliver(mail(subject=each, sender=f"{each}@customer.example"))
        for each in fates
    }
    sayso.run_desk()
    for place in fates[:3]:
        sayso.mailbox.move(stored[place], place)
    sayso.mailbox.erase(stored["vanished"])

    sayso.pass_time(minutes=1)

    closed = {each["subject"]: each["handled_by"] for each in sayso.owner.mails()}
    assert closed == dict.fromkeys(fates) | {"spam": BY_A_MOVE, "trash": BY_A_MOVE}


def test_a_sender_that_has_lost_its_claim_sends_nothing(sayso):
    sayso.owner.approve(sayso.bot.draft())
    outgoing = sayso.claims.unpack(*sayso.approved("support"))
    sender = open_sender(sayso.courier_services, "support")
    assert (sender.send(outgoing, lambda: False), sayso.sent()) == (CLAIM_LOST, [])


def test_a_search_finds_what_was_sent_and_nothing_else(sayso):
    for subject in ("Sent", "Never sent"):
        sayso.owner.approve(sayso.bot.draft(subject=subject))
    sent, unsent = map(sayso.claims.unpack, sayso.approved("support"))
    sender = open_sender(sayso.courier_services, "support")
    assert isinstance(sender.send(sent, lambda: True), Sent)
    sender.file_copy(sent)

    with closing(open_reader(sayso.courier_services, "support")) as reader:
        assert isinstance(eventually(lambda: reader.find_sent(sent)), Sent)
        assert reader.find_sent(unsent) is None


def test_waiting_ends_when_sayso_stops(sayso):
    stop = threading.Event()
    with closing(open_reader(sayso.courier_services, "support")) as reader:
        waiter = threading.Thread(target=reader.wait, args=(1000, stop), daemon=True)
        waiter.start()
        stop.set()
        waiter.join(30)
        assert not waiter.is_alive()


def found(browser, ids):
    return [str(parse(browser.read(each).raw)["Subject"]) for each in ids]


def test_mail_is_found_by_its_words_its_subject_and_its_sender(sayso, browser):
    sayso.mailbox.deliver(mail("A teapot.", subject="Blue mugs"))
    sayso.mailbox.deliver(mail("Two mugs.", subject="Invoice", sender="ben@customer.example"))
    expected = {
        Query(words="mugs"): ["Blue mugs", "Invoice"],
        Query(subject="MUGS blue"): ["Blue mugs"],
        Query(sender="ben@customer.example"): ["Invoice"],
        Query(words="teapot", sender="ben@customer.example"): [],
    }
    assert {each: sorted(found(browser, browser.search(each).ids)) for each in expected} == expected


def test_a_search_says_whether_it_saw_everything(sayso, browser):
    for number in range(3):
        sayso.mailbox.deliver(mail(subject=f"Parcel {number}"))
    some, every = (browser.search(Query(subject="parcel", limit=limit)) for limit in (2, 3))
    assert (len(some.ids), some.exhausted, len(every.ids), every.exhausted) == (2, False, 3, True)
    assert some.ids == every.ids[:2]


def test_quotes_operators_and_other_scripts_stay_text_in_a_search(sayso, browser):
    subjects = [
        'The "big" one OR Decoy',
        "from:ada -Decoy NOT (that) {5} a\\b 100%*",
        "Today's Größe & 주문 #7",
        'x" OR subject:"Decoy',
    ]
    for subject in (*subjects, "Decoy"):
        sayso.mailbox.deliver(mail(subject=subject))
    results = [found(browser, browser.search(Query(subject=each)).ids) for each in subjects]
    assert results == [[each] for each in subjects]


def test_a_thread_is_read_with_its_replies_and_without_other_mail(sayso, browser):
    question = mail(subject="Teapot")
    sayso.mailbox.deliver(question)
    sayso.mailbox.deliver(mail(subject="Other"))
    sayso.mailbox.file_in_sent(mail(sender=sayso.mailbox.address, to=ADA, replying_to=question))

    for member in browser.search(Query(subject="Teapot")).ids:
        thread = browser.thread(member)
        assert (found(browser, thread.ids), thread.exhausted) == (["Teapot", "Re: Teapot"], True)
    has_links = sayso.mailbox.settings["kind"] in ("gmail", "outlook")
    assert (browser.read(member).link or "").startswith("https://") == has_links


def test_an_id_that_names_no_message_reads_as_nothing(browser):
    for made_up in ("", "0", "../profile", "inbox/1/9999999999", "inbox/../../sayso.yaml", "é?"):
        assert (browser.read(made_up), browser.thread(made_up)) == (None, Found((), True))
