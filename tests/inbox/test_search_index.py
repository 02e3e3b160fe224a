"""Finding mail by its words, on both databases, and that erasure reaches the index."""

import pytest

from sayso.cli.maintenance.forget import forget
from sayso.store.compaction import compact
from sayso.store.tables import search_entries
from tests.support.browser import Browser
from tests.support.databases import both_databases
from tests.support.mails import ADA, SHOP, mail
from tests.support.shop import OWNER

SOREN = "Søren Łukasz-Müller <s.lm77@nordic.example>"


@pytest.fixture(autouse=True)
def _from_the_index(monkeypatch):
    """Have all but the newest mail looked up in the index."""
    monkeypatch.setattr("sayso.review.search._BATCH_ROWS", 1)


def found(sayso, words):
    answer = sayso.client.get(
        "/inbound", params={"q": words}, headers={"Authorization": f"Bearer {sayso.owner.token}"}
    )
    return [each["subject"] for each in answer.json()["items"]]


def bury(sayso):
    for number in range(2):
        sayso.receive("Hm.", sender=f"x{number}@other.example", subject="Hm")


@both_databases
def test_a_mail_is_found_by_any_word_name_or_part_of_an_address(sayso):
    text = (
        "Die Größe der Teekanne ist falsch. Café! 配送 Copy bo@work.example. Your code is 482913."
    )
    sayso.receive(text, sender=SOREN, subject="Überweisung zum Login")
    sayso.receive(subject="Mine")
    bury(sayso)
    his = ["GROSSE", "größe teek", "cafe", "soren", "lukasz muller", "LM77@nord", "weisung", "77"]
    his += ["配送", "bo@work.example", '"teekanne"', "teekanne*"]
    nobodys = ["ekanne", "teekanne OR zebra", "NOT teekanne", "a:* | !b", "%", "ada@work.example"]
    nobodys += ["482913"]
    expected = {each: ["Überweisung zum Login"] for each in his} | {each: [] for each in nobodys}
    expected |= {"ada example": ["Mine"], "042": ["Mine"], "hm": ["Hm", "Hm"]}
    assert {each: found(sayso, each) for each in expected} == expected


def test_a_word_is_found_as_people_type_it_and_at_the_end_of_a_long_mail(sayso):
    text = "O’Brien's T-shirt, as seen @larchwool.\n" + "And so on.\n" * 9000 + "Zymurgy"
    sayso.receive(text, sender=SOREN, subject="His")
    bury(sayso)
    typed = ["o'brien", "obrien", "tshirt", "@larchwool", "mueller", "soren & muller", "zymurgy"]
    assert [each for each in typed if found(sayso, each) != ["His"]] == []


@both_databases
def test_a_mail_is_found_by_its_replies_until_its_writer_is_forgotten(sayso):
    sayso.receive("Where is my xylophone?", subject="First")
    sayso.services.stops.write_reply(sayso.last_mail()["id"], OWNER, "With the zeppelin.")
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    second = sayso.receive("And where is it?", subject="Second")
    sayso.mailbox.file_in_sent(mail("By quadrille.", sender=SHOP, to=ADA, replying_to=second))
    bury(sayso)
    words = ("xylophone", "zeppelin", "quadrille")
    assert [found(sayso, each) for each in words] == [["First"], ["First"], ["Second"]]
    assert "With the <mark>zeppelin</mark>." in Browser(sayso).client.get("/mail?q=zepp").text

    forget(sayso.services, ADA)
    compact(sayso.services.database)

    assert [found(sayso, each) for each in (*words, ADA)] == [[]] * 4
    stored = b"".join(each.read_bytes() for each in sayso.site.folder.glob("state/sayso.db*"))
    assert [each for each in words if each[2:].encode() in stored] == []


def test_retention_takes_the_words_out_of_the_file(sayso):
    sayso.restart(retention={"erase_after_days": 30})
    sayso.sent_reply(text="Where is request 1042, the xylophone?")
    sayso.pass_time(days=40)
    sayso.run_server_job("retention")
    stored = b"".join(each.read_bytes() for each in sayso.site.folder.glob("state/sayso.db*"))
    assert (found(sayso, "xylophone"), b"lophone" in stored) == ([], False)


@both_databases
def test_mail_from_before_the_index_is_taken_in_while_the_server_runs(sayso):
    sayso.receive("Where is my xylophone?", subject="Old")
    with sayso.services.database.write() as transaction:
        transaction.connection.execute(search_entries.delete())
    bury(sayso)
    assert "still being indexed" in Browser(sayso).read("/mail?q=xylophone")

    while sayso.run_server_job("search index"):
        pass

    assert found(sayso, "xylophone") == ["Old"]
    assert "still being indexed" not in Browser(sayso).read("/mail?q=xylophone")
