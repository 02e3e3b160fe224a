"""The Ask page, as someone finds it who has set nothing up for it."""

from tests.support.browser import Browser, words_of


def test_a_first_question_reads_the_mailbox_that_the_page_shows(sayso):
    sayso.receive(subject="Order 1042")
    browser = Browser(sayso)

    page = browser.read("/ask")
    assert "agents: {assistant: {mailboxes: {owner: [support]}}}" in page
    assert "No language model is set up" in page
    question = {"Your question": "Find the mail with the subject “Order 1042”"}
    answer = words_of(browser.fill_in("/ask", "/ask", question))
    assert "Found 1 message" in answer and "No mailbox is connected" not in answer


def test_someone_without_a_mailbox_is_told_how_to_connect_one(sayso):
    sayso.site.configure(mailbox={"owners": ["owner"]})
    sayso.restart()

    page = Browser(sayso, "sam").read("/ask")

    assert "Connect a mailbox first" in page and "owners: [sam]" in page and "support" not in page
