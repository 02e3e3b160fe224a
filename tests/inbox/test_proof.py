"""Only a proven sender gets an order changed: by DMARC, or by a code that is mailed to them."""

import pytest

from sayso.desk.proof import CODE_DAYS, MAX_CODE_MAILS, MAX_WRONG_CODES
from sayso.gate.refusal import Refusal
from sayso.inbox import tasks
from sayso.mail.challenge_codes import codes_in, new_code
from sayso.review.tasks import to_do_of
from tests.support.acting import Shopify
from tests.support.mails import ADA, SHOP, bounce_of, mail, text_of
from tests.support.shop import CANCEL, OWNER, asks, open_shop, open_tasks, send_card

EVE, FORM = "eve@elsewhere.example", "forms@forms.example"
HOME, ELSEWHERE = "7 Elm Row, Bath BA1 2XY", "9 Dark Road, York YO1 7HH"


@pytest.fixture
def site(site):
    open_shop(site).configure(mailbox={"form_senders": [FORM]})
    return site


@pytest.fixture(autouse=True)
def shop(sayso, request):
    return Shopify(sayso, request)


def dmarc(domain="customer.example", server="mx.example"):
    return {"Authentication_Results": f"{server}; dmarc=pass header.from={domain}"}


def action_cards(sayso):
    return [card for card in sayso.owner.cards() if card["channel"] != "email"]


def how_proven(sayso):
    (card,) = action_cards(sayso)
    return sayso.services.decisions.get(card["id"], OWNER).conditions.desk.proven_by


def asks_to_move(sayso, address, **fields):
    text = f"Please send order 1042 to {address}"
    return asks(sayso, "address_change", text=text, found={"address": address}, **fields)


def mail_the_code(sayso):
    """Approve the card that waits. Returns the code, and the mail that Ada got it in."""
    (code,) = codes_in(send_card(sayso))
    sayso.classifier.says("other", is_sure=False)
    return code, sayso.sent()[-1]


def challenged(sayso, **fields):
    asks(sayso, "cancel", **fields)
    return mail_the_code(sayso)


def quoting(ours, words):
    quote = "".join(f"> {line}\n" for line in text_of(ours).splitlines())
    return f"{words}\n\nOn Monday, Shop <help@shop.example> wrote:\n{quote}"


def stop_of(sayso):
    assert sayso.owner.cards() == []
    return sayso.last_mail()["reasons"]


def tap_the_guess(sayso):
    stop = sayso.last_mail()
    sayso.owner.post(f"/inbound/{stop['id']}/choose", {"guess": stop["guesses"][0]["key"]})
    sayso.run_desk()


def test_dmarc_for_the_contacts_domain_proves_the_sender(sayso):
    asks(sayso, "cancel", **dmarc())

    assert "passed DMARC for customer.example" in how_proven(sayso)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        dmarc(domain="elsewhere.example"),
        dmarc(server="mx.elsewhere.example"),
        {"sender": FORM, "Reply_To": ADA} | dmarc("forms.example"),
    ],
    ids=["no verdict", "another domain", "another server", "a trusted form"],
)
def test_any_other_sender_is_mailed_a_code_at_the_records_address_alone(sayso, headers):
    _, ours = challenged(sayso, Cc=EVE, **headers)

    assert (ours["To"], ours["Cc"], len(sayso.mailbox.sent_folder())) == (ADA, None, 1)
    assert "1042" in text_of(ours)
    assert "asked to cancel" in text_of(ours)
    assert (sayso.owner.cards(), len(open_tasks(sayso))) == ([], 1)


def test_one_unproven_mail_among_merged_ones_calls_for_a_code(sayso):
    first = asks_to_move(sayso, ELSEWHERE)
    found = {"address": ELSEWHERE}
    asks(sayso, "address_change", text="Today, please.", found=found, replying_to=first, **dmarc())

    assert codes_in(sayso.card()["message_text"])


@pytest.mark.parametrize(("text", "is_proven"), [("Please cancel it.", False), (CANCEL, True)])
def test_a_number_from_an_unproven_earlier_mail_calls_for_a_code(sayso, text, is_proven):
    asks(sayso, "status", text="Where is order 1042?")
    send_card(sayso)
    asks(sayso, "cancel", text=text, replying_to=sayso.sent()[-1], **dmarc())

    assert (sayso.card()["channel"] != "email") is is_proven


def test_a_reviewers_pick_proves_nothing(sayso):
    asks(sayso, "cancel", text="Please cancel my order.")
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/pick", {"request_id": "1042"})
    sayso.run_desk()

    assert codes_in(sayso.card()["message_text"])


@pytest.mark.parametrize("is_in_thread", [True, False])
def test_the_code_alone_gets_the_action_and_no_model_reads_it(sayso, is_in_thread):
    code, ours = challenged(sayso)
    typed = f"Hi,\n\n{code[:4].lower()} {code[4:]}\n\nThanks,\nAda"

    if is_in_thread:
        sayso.receive(quoting(ours, typed), replying_to=ours)
    else:
        sayso.receive(typed, subject="Your mail")

    assert "answered with the code" in how_proven(sayso)
    assert (len(sayso.classifier.questions), len(open_tasks(sayso))) == (1, 1)


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "it", "pt", "nl"])
def test_the_code_is_bound_to_the_address_that_its_mail_states(sayso, language):
    found = {"address": HOME, "language": language}
    asks(sayso, "address_change", text=f"1042: {HOME}", found=found)
    code, ours = mail_the_code(sayso)
    sayso.receive(quoting(ours, code), replying_to=ours)

    assert HOME in text_of(ours)
    assert "7 Elm Row" in action_cards(sayso)[0]["message_text"]


def test_a_forgers_later_address_does_not_ride_on_the_customers_code(sayso):
    asks_to_move(sayso, HOME)
    code, ours = mail_the_code(sayso)
    asks_to_move(sayso, ELSEWHERE)
    (other_code,) = codes_in(sayso.card()["message_text"])

    sayso.receive(code, replying_to=ours)

    assert code != other_code
    (card,) = action_cards(sayso)
    assert ("7 Elm Row" in str(card), "Dark Road" in str(card)) == (True, False)


def test_a_forgers_address_that_is_merged_with_the_answer_is_not_proposed(sayso):
    asks_to_move(sayso, HOME)
    code, ours = mail_the_code(sayso)
    asks_to_move(sayso, ELSEWHERE, replying_to=ours)

    sayso.receive(code, replying_to=ours)

    assert stop_of(sayso) == ["not_confirmed"]
    tap_the_guess(sayso)
    assert "7 Elm Row" in action_cards(sayso)[0]["message_text"]


@pytest.mark.parametrize("headers", [{}, dmarc()])
def test_a_refusal_above_our_quoted_mail_stops_whatever_the_classifier_says(sayso, headers):
    _, ours = challenged(sayso, subject="Cancel order 1042")

    asks(sayso, "cancel", text=quoting(ours, "No, leave 1042."), replying_to=ours, **headers)

    assert stop_of(sayso) == ["not_confirmed"]


@pytest.mark.parametrize(
    ("words", "confirms"),
    [
        ("Yes, please.\n\nThanks,\nAda", True),
        ("Ja, bitte stornieren.", True),
        ("Yes, but keep the mug.", False),
        ("This is to confirm we have received your email.", False),
        ("", False),
    ],
)
def test_a_quoted_code_counts_only_below_a_plain_yes(sayso, words, confirms):
    _, ours = challenged(sayso)

    sayso.receive(quoting(ours, words), replying_to=ours)

    assert bool(action_cards(sayso)) is confirms


def test_a_yes_confirms_nothing_without_the_code_or_in_reply_to_another_mail(sayso):
    _, ours = challenged(sayso)
    later = mail(quoting(ours, "Will you keep it?"), sender=SHOP, to=ADA, replying_to=ours)
    sayso.mailbox.file_in_sent(later)

    sayso.receive(quoting(later, "Yes"), replying_to=later)
    sayso.receive("Yes", replying_to=ours)

    assert sayso.owner.cards() == []


def test_a_code_with_more_words_waits_for_a_person_who_may_go_on(sayso):
    code, ours = challenged(sayso)
    sayso.receive(f"{code}, and sorry for the bother", replying_to=ours)
    assert stop_of(sayso) == ["not_confirmed"]

    tap_the_guess(sayso)

    assert "answered with the code" in how_proven(sayso)


def test_second_thoughts_withdraw_the_action(sayso):
    code, ours = challenged(sayso)
    answer = sayso.receive(code, replying_to=ours)

    asks(sayso, "cancel", text="Wait, do not cancel.", replying_to=answer)

    assert stop_of(sayso) == ["not_confirmed"]


def test_robots_that_repeat_our_mail_prove_nothing_and_leave_the_code_valid(sayso):
    code, ours = challenged(sayso)
    sayso.receive(code, replying_to=ours, Auto_Submitted="auto-replied")
    sayso.mailbox.deliver(bounce_of(ours, action="delayed", status="4.4.1"))
    sayso.receive(f"Ticket opened:\n\n{text_of(ours)}", subject="Your ticket")
    assert sayso.owner.cards() == []
    assert code not in str(sayso.classifier.questions)

    sayso.receive(code, replying_to=ours)

    assert "answered with the code" in how_proven(sayso)


@pytest.mark.parametrize("headers", [{"sender": EVE}, {"sender": FORM, "Reply_To": ADA}])
def test_the_code_counts_only_from_the_contacts_own_address(sayso, headers):
    code, _ = challenged(sayso)

    sayso.receive(code, **headers)

    assert sayso.owner.cards() == []


def test_a_typing_error_can_be_put_right(sayso):
    code, ours = challenged(sayso)
    sayso.receive(new_code(), replying_to=ours)
    assert stop_of(sayso) == ["code_not_accepted"]

    sayso.receive(code, replying_to=ours)

    assert "answered with the code" in how_proven(sayso)


def test_a_wrong_code_is_not_made_good_by_dmarc_and_a_tap(sayso):
    code, _ = challenged(sayso)
    sayso.receive(new_code(), subject="Code", **dmarc())

    tap_the_guess(sayso)

    assert codes_in(sayso.card()["message_text"]) - {code}


@pytest.mark.parametrize("words", [new_code(), "Please cancel 1042."], ids=["wrong", "no code"])
def test_a_stop_in_the_codes_own_thread_offers_a_new_code(sayso, words):
    code, ours = challenged(sayso)
    asks(sayso, "cancel", text=words, replying_to=ours)

    tap_the_guess(sayso)

    assert codes_in(sayso.card()["message_text"]) - {code}


def test_the_task_says_that_it_may_be_forged_until_the_code_comes(sayso):
    def state():
        with sayso.services.database.read() as connection:
            (task,) = tasks.find(connection, tasks.IS_OPEN)
        return to_do_of(task).state

    code, ours = challenged(sayso)
    assert "may be forged" in state()

    sayso.receive(code, replying_to=ours)
    assert "waits for approval" in state()


def test_guesses_are_limited_even_within_one_mail(sayso):
    code, ours = challenged(sayso)
    guesses = [new_code() for _ in range(MAX_WRONG_CODES)]

    sayso.receive(", ".join([*guesses, code]), replying_to=ours)

    assert stop_of(sayso) == ["code_not_accepted"]


def test_a_code_expires(sayso):
    sayso.clock.advance(days=-CODE_DAYS, hours=-1)
    code, ours = challenged(sayso)
    sayso.clock.advance(days=CODE_DAYS, hours=1)

    sayso.receive(code, replying_to=ours)

    assert stop_of(sayso) == ["code_not_accepted"]


def test_a_code_is_used_once(sayso):
    code, ours = challenged(sayso)
    sayso.receive(code, replying_to=ours)
    sayso.owner.decide("reject", sayso.card())
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")

    sayso.receive(code, subject="Code")

    assert stop_of(sayso) == ["code_not_accepted"]


def test_a_code_whose_mail_never_left_counts_for_nothing(sayso):
    asks(sayso, "cancel")
    (code,) = codes_in(sayso.card()["message_text"])

    sayso.receive(code, subject="Code")

    assert action_cards(sayso) == []


def test_no_edit_sends_the_code_to_a_stranger(sayso):
    asks(sayso, "cancel")
    card = sayso.card()

    with pytest.raises(Refusal, match="only to its contacts"):
        sayso.services.decisions.edit(card["id"], OWNER, card["message_hash"], {"cc": EVE})


def test_the_change_is_confirmed_in_the_language_of_the_request(sayso, shop):
    code, ours = challenged(sayso, found={"language": "de"})
    answer = sayso.receive(code, replying_to=ours)
    shop.carry_out()

    assert "storniert" in send_card(sayso)
    assert sayso.sent()[-1]["In-Reply-To"] == answer["Message-ID"]
    assert (sayso.owner.cards(), open_tasks(sayso)) == ([], [])


def test_a_forger_cannot_have_the_customer_mailed_without_end(sayso):
    for _ in range(MAX_CODE_MAILS):
        challenged(sayso)

    asks(sayso, "cancel")

    assert (stop_of(sayso), len(sayso.sent())) == (["not_confirmed"], MAX_CODE_MAILS)


def test_no_agent_and_no_log_gets_the_code(sayso, capsys):
    code, ours = challenged(sayso)
    sayso.receive(code, replying_to=ours)

    seen = sayso.bot.get("/approvals").text + sayso.bot.get("/inbound").text

    assert code not in seen + "".join(capsys.readouterr())
