from email import message_from_bytes, policy

PERSIAN = "سفارش\u200cها.pdf"


def test_a_file_with_a_persian_name_is_taken_and_sent_under_that_name(sayso):
    digest = sayso.bot.upload(b"%PDF", PERSIAN).json()["sha256"]
    card = sayso.bot.draft(attachments=[digest])
    sayso.owner.approve(card)
    sayso.run_until_idle()

    [sent] = sayso.sent(card["recipient_id"])
    parsed = message_from_bytes(sent.as_bytes(), policy=policy.default)
    assert [each.get_filename() for each in parsed.iter_attachments()] == [PERSIAN]


def test_a_joiner_that_only_disguises_a_name_is_still_refused(sayso):
    assert sayso.bot.upload(b"%PDF", "terms\u200c.pdf").status_code == 400
