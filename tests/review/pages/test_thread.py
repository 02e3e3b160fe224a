"""What stands around a reply: its thread, the thread's photos and files, and the order."""

import threading

import lxml.html
import pytest

from sayso.desk.record import SourceUnavailable
from sayso.gate.actor import CONSOLE
from sayso.inbox import erasure
from sayso.store.tables import messages
from tests.support import mails
from tests.support.browser import Browser
from tests.support.databases import both_databases
from tests.support.pictures import bomb, opened, picture, receive_with_files
from tests.support.site import WAITING

PHOTO = "hole.jpg", "image/jpeg", picture()
PAGE = b"<script>alert(1)</script>"


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def part_of(browser, path, name):
    page = browser.client.get(path)
    assert page.status_code == 200
    return lxml.html.fromstring(page.text).find_class(name)[0]


def words(element):
    return " ".join(element.text_content().split())


def thread(browser, mail):
    return part_of(browser, f"/mail/{mail}", "thread")


def order(browser, mail):
    return part_of(browser, f"/mail/{mail}", "order-column")


def stop_about_1042(sayso, **fields):
    sayso.classifier.says("complaint")
    sayso.receive("Request 1042 is a disgrace.", **fields)
    return sayso.last_mail()["id"]


@both_databases
def test_a_thread_is_in_order_with_each_reply_once_and_its_history_folded(sayso, browser):
    reply = sayso.sent_reply()
    sayso.classifier.says("complaint")
    sayso.receive("That is too slow.", replying_to=reply)

    shown = thread(browser, sayso.last_mail()["id"])

    asked, answered, newest = shown.find_class("bubble")
    assert "Could you tell me" in words(asked)
    assert WAITING in words(answered)
    assert "That is too slow." in words(newest)
    assert shown.find_class("earlier")[0].find_class("bubble") == [asked, answered]


def test_mails_that_are_answered_together_show_a_subject_of_their_own(sayso, browser):
    stop_about_1042(sayso, subject="It was for a wedding")
    first, second = thread(browser, stop_about_1042(sayso)).find_class("words")

    assert words(first) == "It was for a wedding Request 1042 is a disgrace."
    assert words(second) == "Request 1042 is a disgrace."


def test_a_colleagues_answer_stands_on_our_side(sayso, browser):
    asked = sayso.receive("Where is my parcel?")
    answer = {"sender": "sam@shop.example", "to": mails.ADA, "Cc": sayso.mailbox.address}
    sayso.receive("It leaves today.", replying_to=asked, **answer)

    (ours,) = thread(browser, sayso.owner.mails()[0]["id"]).find_class("ours")
    assert "It leaves today." in words(ours)


def test_an_odd_sender_is_warned_of_outside_any_fold(sayso, browser):
    sender = '"ada@customer.example" <eve@elsewhere.example>'
    mail = stop_about_1042(sayso, sender=sender, Reply_To="mal@elsewhere.example")

    name, replies = map(words, thread(browser, mail).xpath("article/p[@class='notice warning']"))
    assert "It came from eve@elsewhere.example" in name
    assert "mal@elsewhere.example" in replies
    assert "not a contact" in browser.read(f"/mail/{mail}")


def test_a_photo_shows_in_place_and_all_else_is_a_download(sayso, browser):
    unsound = ("b.png", "image/png", bomb()), ("c.jpg", "image/jpeg", PAGE)
    mail = receive_with_files(sayso, PHOTO, *unsound, ("d.svg", "image/svg+xml", PAGE))
    for number in (2, 3, 4):
        path = f"/mail/{mail}/files/1/{number}"
        assert browser.client.get(f"{path}/large").status_code == 404
        assert browser.client.get(path).status_code == 200

    shown = thread(browser, mail)

    (image,) = shown.iter("img")
    assert opened(browser.client.get(image.get("src")).content).size == (400, 300)
    large = part_of(browser, image.getparent().get("href"), "photo")
    assert opened(browser.client.get(large.get("src")).content).size == (1200, 900)
    assert shown.xpath("article/a[@download]/bdi/text()") == ["b.png", "c.jpg", "d.svg"]


def test_a_pasted_photo_shows_but_no_logo_and_no_tracking_pixel(sayso, browser):
    message = mails.mail(to=sayso.mailbox.address)
    pictures = {"logo": (120, 40), "pixel": (1, 1), "photo": (1200, 900)}
    tags = "".join(f'<img src="cid:{name}">' for name in pictures)
    message.set_content(f'Look: {tags}<img src="https://track.example/p.gif">', "html")
    for name, size in pictures.items():
        message.add_related(picture(size), "image", "jpeg", cid=f"<{name}>")
    sayso.mailbox.deliver(message)
    sayso.run_desk()

    (image,) = thread(browser, sayso.last_mail()["id"]).iter("img")
    assert opened(browser.client.get(image.get("src")).content).size == (400, 300)


def test_a_file_is_saved_under_a_safe_name_and_never_run(sayso, browser):
    mail = receive_with_files(sayso, ("..\\..\\Grüße\u202efdp.html", "text/html", PAGE))

    (link,) = thread(browser, mail).xpath(".//a[@download]/@href")
    file = browser.client.get(link)

    assert file.content == PAGE
    assert file.headers["content-type"] == "application/octet-stream"
    saved_as = "attachment; filename*=UTF-8''Gr%C3%BC%C3%9Fe_fdp.html"
    assert file.headers["content-disposition"] == saved_as
    assert "sandbox" in file.headers.get_list("content-security-policy")


def test_only_owners_get_a_file_only_through_its_own_thread_and_not_once_erased(sayso):
    sayso.restart(mailbox={"owners": ["owner"]})
    owner, sam = Browser(sayso).client, Browser(sayso, "sam").client
    mail = receive_with_files(sayso, PHOTO)
    other = stop_about_1042(sayso, sender="ben@customer.example")
    paths = [f"/mail/{mail}/files/1/1{size}" for size in ("", "/thumbnail", "/large", "/view")]

    assert {owner.get(path).status_code for path in paths} == {200}
    assert {sam.get(path).status_code for path in paths} == {403}
    assert owner.get(f"/mail/{other}/files/1/1").status_code == 404
    with sayso.services.database.write() as transaction:
        seqs = transaction.connection.scalars(messages.select()).all()
        erasure.erase_mail(transaction, seqs, CONSOLE)
    assert {owner.get(path).status_code for path in paths} == {404}


def test_a_stop_shows_the_current_facts(sayso, browser):
    mail = stop_about_1042(sayso)
    sayso.site.change_record("1042", status="approved", email="new@customer.example")

    shown = words(order(browser, mail))

    assert "approved" in shown
    assert WAITING not in shown
    assert f"The sender, {mails.ADA}, is not a contact of this record." in shown


def test_a_card_shows_the_facts_that_it_was_signed_with(sayso, browser):
    sayso.receive()
    card = sayso.card()
    sayso.owner.approve(card)
    sayso.run_until_idle()
    sayso.site.change_record("1042", status="closed")

    assert WAITING in words(part_of(browser, f"/cards/{card['id']}", "order-column"))


def test_a_source_that_hangs_or_fails_leaves_the_old_facts_and_says_so(sayso, browser, monkeypatch):
    mail, released, asked = stop_about_1042(sayso), threading.Event(), []

    def hang_and_fail(record_id):
        asked.append(record_id)
        released.wait(60)
        raise SourceUnavailable("It is down.")

    monkeypatch.setattr(sayso.services.desks["support"].sources, "lookup", hang_and_fail)
    monkeypatch.setattr("sayso.review.current_records.WAIT_SECONDS", 0.05)

    while_it_hangs = [words(order(browser, mail)) for _ in range(2)]
    assert asked == ["1042"]
    released.set()

    for shown in (*while_it_hangs, words(order(browser, mail))):
        assert "cannot be reached" in shown
        assert WAITING in shown


@pytest.mark.parametrize(
    ("link", "links"),
    [("https://track.example/7", ["https://track.example/7"]), ("javascript:alert(1)", [])],
)
def test_tracking_is_a_link_only_to_the_web(sayso, link, links):
    for row in sayso.site.rows:
        row |= {"number": "JD0042", "link": link}
    sayso.site.save_records()
    columns = sayso.site.settings["records"]["requests"]["columns"]
    columns |= {"tracking_number": "number", "tracking_url": "link"}
    sayso.restart()

    shown = order(Browser(sayso), stop_about_1042(sayso))

    assert "Tracking" in words(shown)
    assert shown.xpath("dl//a/@href") == links


@both_databases
def test_the_customers_other_records_and_conversations_are_linked(sayso, browser):
    sayso.site.add_record("1050", mails.ADA)
    sayso.receive("Where is order 1043?", sender="ben@customer.example")
    earlier = stop_about_1042(sayso, subject="Last week")
    browser.press(f"/mail/{earlier}/handled")

    links = order(browser, stop_about_1042(sayso)).xpath("ul//a/@href")

    assert links == ["/mail?q=1050", f"/mail/{earlier}"]
