"""Reads the pages as a person does, and makes the histories that they show."""

import csv
import io

import lxml.html

from sayso.inbox.ingest import Ingester
from sayso.processes.courier.watch import MailboxWatch
from tests.support import mails


def text_of(element):
    return " ".join(element.text_content().split())


def tree_of(browser, path):
    response = browser.client.get(path)
    assert response.status_code == 200, response.text
    return lxml.html.fromstring(response.text)


class Overview:
    def __init__(self, browser, query=""):
        self.tree = tree_of(browser, f"/overview?{query}")
        self.words = text_of(self.tree.find(".//main"))
        self.tiles = {name: rest for name, *rest in self.lists("In short")}

    def bars(self, name):
        """Those that are not at zero."""
        return {words: int(count) for words, count, _ in self.lists(name) if count != "0"}

    def table(self, name):
        rows = self.tree.xpath("//table[caption=$name]/tbody/tr", name=name)
        return {text_of(row[0]): [text_of(cell) for cell in row[1:]] for row in rows}

    def lists(self, name):
        rows = self.tree.xpath("//ul[@aria-label=$name]/li", name=name)
        return [[text_of(part) for part in row] for row in rows]


def connections(browser):
    """Each part's words, by its name."""
    parts = tree_of(browser, "/connections").find_class("item")
    return {text_of(part.find(".//h3")): text_of(part) for part in parts}


def log(browser, query=""):
    """Newest first, each without its time."""
    entries = tree_of(browser, f"/log?{query}").xpath("//ol[@class='rows entries']/li/div")
    return [text_of(each) for each in entries]


def export(browser, query="", separator=","):
    response = browser.client.get(f"/log.csv?{query}")
    assert response.status_code == 200, response.text
    file = io.StringIO(response.content.decode("utf-8-sig"), newline="")
    return list(csv.DictReader(file, delimiter=separator))


def receive_at_payroll(sayso, private, **fields):
    config = sayso.courier_services.config
    ingester = Ingester(
        sayso.courier_services.database, "payroll", config.mailboxes["payroll"], 1_000_000
    )
    watch = MailboxWatch(sayso.courier_services, "payroll", ingester)
    watch.read()
    private.deliver(mails.mail(to="payroll@shop.example", **fields))
    watch.read()
    watch.close()
    sayso.run_desk()


def set_clock(sayso, moment):
    sayso.clock.advance(seconds=(moment - sayso.clock()).total_seconds())
