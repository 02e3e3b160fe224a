from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.gate import queries
from sayso.inbox import uploads
from sayso.inbox.known_recipients import looks_like
from sayso.review.card import card_of
from tests.support.mails import ADA

CONTENT = bytes(range(256)) * 100


def card_shown(sayso, record):
    with sayso.services.database.read() as connection:
        return card_of(sayso.services, queries.get(connection, record["id"]))


def test_copies_and_an_attachment_are_shown_downloadable_and_sent(sayso):
    digest = sayso.bot.upload(CONTENT, "Größe.pdf").json()["sha256"]
    copies = {"cc": ["ben@customer.example"], "bcc": "clara@customer.example"}
    card = sayso.bot.draft(attachments=[digest], details=copies)

    shown = dict(card_shown(sayso, card).payload.envelope)
    assert (shown["Cc"], shown["Bcc"]) == ("ben@customer.example", "clara@customer.example")
    assert shown["Attachment"] == "Größe.pdf (application/pdf, 25600 bytes)"
    download = sayso.owner.get(f"/approvals/{card['id']}/attachments/1")
    assert (download.content, download.headers["content-disposition"][:10]) == (
        CONTENT,
        "attachment",
    )

    sayso.owner.approve(card)
    sayso.run_until_idle()
    (sent,) = sayso.sent()
    (file,) = sent.iter_attachments()
    assert (file.get_filename(), file.get_content()) == ("Größe.pdf", CONTENT)
    assert sent["Cc"] == "ben@customer.example"


def test_only_ones_own_upload_can_be_cited_and_never_a_path_or_url(sayso):
    others = sayso.api("agent", "other").upload(b"private").json()["sha256"]
    for cited in (others, str(sayso.site.config_file), "http://127.0.0.1:9/file", "\0"):
        assert sayso.bot.propose(attachments=[cited]).json()["reason"] == "unknown_file"


def test_uploads_have_limits(sayso, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 100)
    monkeypatch.setattr(uploads, "MAX_BYTES_A_DAY", 150)
    digests = [sayso.bot.upload(each * 60).json()["sha256"] for each in (b"a", b"b")]

    assert sayso.bot.upload(b"x" * 101).status_code == 413
    assert sayso.bot.propose(attachments=digests).status_code == 413
    assert sayso.bot.upload(b"c" * 60).status_code == 429
    for name in ("", "..", "../a", "a\r\nb", "a\u202egnp.exe", "=?utf-8?q?a?=", "x" * 201):
        assert sayso.bot.upload(b"x", name).status_code == 400


def test_an_upload_that_no_draft_cites_is_gone_after_a_day(sayso):
    cited, _ = (sayso.bot.upload(each).json()["sha256"] for each in (b"cited", b"forgotten"))
    sayso.bot.draft(attachments=[cited])
    sayso.clock.advance(days=1, seconds=1)
    uploads.discard_old(sayso.services.database)
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT sha256 FROM files").scalars().all() == [cited]


def test_a_reply_to_a_mail_that_we_hold_joins_its_thread(sayso):
    sayso.receive("Hello?", Message_ID="<c3@home.example>", References="<c1@home.example>")
    sayso.owner.approve(sayso.bot.draft(details={"in_reply_to": "c3@home.example"}))
    sayso.run_until_idle()
    (sent,) = sayso.sent()
    assert sent["References"].split() == ["<c1@home.example>", "<c3@home.example>"]


@pytest.mark.parametrize(
    "details",
    [
        {"cc": ["a@b.example\r\nX: y"]},
        {"in_reply_to": "<a>\r\nBcc: eve@elsewhere.example"},
        {"from_address": "boss@shop.example"},
        {"from_name": "The Boss"},
        {"thread_id": "123"},
    ],
)
def test_bad_details_are_refused_by_name(sayso, details):
    assert sayso.bot.propose(details=details).json()["field"].startswith("details.")


def test_a_card_warns_of_a_first_time_recipient_and_a_look_alike_domain(sayso):
    first = sayso.bot.draft()
    assert card_shown(sayso, first).warnings == (f"This is the first message to {ADA}.",)
    sayso.owner.approve(first)
    sayso.run_until_idle()

    assert card_shown(sayso, sayso.bot.draft()).warnings == ()
    twin = card_shown(sayso, sayso.bot.draft(details={"bcc": ["ada@custorner.example"]}))
    assert twin.warnings[1].startswith("custorner.example looks like customer.example")


@pytest.mark.parametrize(
    ("domain", "is_alike"),
    [
        *((each, True) for each in ("paypa1.example", "payapl.example", "paypall.example")),
        *((each, True) for each in ("pay-pal.example", "paypal.test", "paypal.example.other.test")),
        ("pаypаl.example".encode("idna").decode(), True),
        *((each, False) for each in ("mail.paypal.example", "papers.example", "pay.example")),
    ],
)
def test_what_looks_like_a_known_domain(domain, is_alike):
    assert looks_like(domain, "paypal.example") == is_alike


def test_waiting_follows_an_edit_to_the_decision(sayso):
    card = sayso.bot.draft()
    path = f"/approvals/{card['id']}/wait"
    assert sayso.bot.get(path, timeout=0).json()["status"] == "pending"

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(sayso.bot.get, path, timeout=60)
        edited = sayso.owner.decide("edit", card, {"message_text": "Better"}).json()
        sayso.owner.decide("reject", edited, {"note": "Not today."})
        result = waiting.result().json()

    assert (result["id"], result["status"], result["note"]) == (
        edited["id"],
        "rejected",
        "Not today.",
    )
    assert sayso.api("agent", "other").get(path, timeout=0).status_code == 404
