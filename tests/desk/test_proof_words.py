"""What a customer may write beside a code, and how they may type it."""

import pytest

from sayso.desk.proof_words import adds_nothing
from sayso.gate.approval import Challenge
from sayso.mail.challenge_codes import codes_in, new_code
from sayso.mail.codes import Secrets

CODE = "K7QM4XPD"
CANCEL = Challenge(
    code=CODE, contact="ada@customer.example", kind="cancel", request_id="1042", language="en"
)
MOVE = CANCEL.model_copy(update={"kind": "address_change", "address": "No. 7 Mill Lane, Leeds"})


def is_plain(text, asked=CANCEL, subject=""):
    return adds_nothing(subject, text.format(CODE), asked, ["Ada Lovelace"])


def test_each_new_code_is_another_and_is_found_again():
    codes = {new_code() for _ in range(50)}

    assert len(codes) == 50
    assert codes_in(", ".join(codes)) == codes


@pytest.mark.parametrize(
    "typed",
    ["k7qm4xpd", "K7QM 4XPD", "k7qm-4xpd.", "K 7 Q M 4 X P D", "*K7QM4XPD*", "Code:K7QM\xa04XPD"],
)
def test_a_code_is_found_in_any_letter_case_and_spacing(typed):
    assert codes_in(typed) == {CODE}


@pytest.mark.parametrize("text", ["order 10421042", "LS1 4AB", "AK7QM4XPD", "K7QM4XPD9", "K7QM4XP"])
def test_other_numbers_are_no_codes(text):
    assert codes_in(text) == set()


@pytest.mark.parametrize("text", [CODE, f"> {CODE}", "hi k7qm 4xpd thanks"])
def test_an_agent_is_shown_no_code_even_where_no_word_announces_it(text):
    secrets = Secrets("Re: My order", text)

    assert secrets.are_likely
    assert "[code hidden]" in secrets.hide(text)
    assert "4xpd" not in secrets.hide(text).lower()


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "Yes, I really want to cancel. My code is {}",
        "Yes, please cancel it. The code is {}.",
        "Yes, that was me. Please go ahead and cancel order #1042: {}",
        "Yes, that's right, I confirm. Here's the code you sent me: {}",
        "Hi Tom,\n\n{}\n\nThanks, Ada",
        "{}\n\nSent from my iPhone",
        "{}\n\nAda Lovelace\nAnalytical Engines Ltd\n+44 113 496 0000\nwww.engines.example",
        "{}\n-- \nA. King | CEO | ada@customer.example",
        "Guten Tag,\nder Code lautet {}.\nMit freundlichen Grüßen\nAda König",
        "Bonjour,\nvoici le code : {}\nCordialement,\nAda",
        "Hola, sí, el código es {}. ¡Gracias!",
        "Buongiorno, ecco il codice: {}\nCordiali saluti",
        "Olá, o código é {}. Obrigada",
        "Hallo, de code is {}.\nMet vriendelijke groet,\nAda",
        "Guten Tag,\nanbei der gewünschte Code: {}",
        "Voici le code demandé : {}\n\nEnvoyé à partir de Outlook pour iOS<https://a.example/o>",
        "Buenas tardes, les envío el código: {}",
        "Hierbij de code: {}",
        "The code is {}. Please cancel the order and refund me. Thanks!",
        "{}\n\nGet Outlook for iOS<https://a.example/o>",
        "{}\n\nSent with Proton Mail secure email.",
        "{}\n\nThis email is confidential. If you are not the\nintended recipient, delete it.",
        "{}\n\nDiese E-Mail enthält vertrauliche Informationen. Kopieren ist nicht gestattet.",
    ],
)
def test_assent_a_greeting_and_a_signature_add_nothing(text):
    assert is_plain(text)


@pytest.mark.parametrize(
    "text",
    [
        "That was not me! {}",
        "{} no, leave it",
        "Please don't cancel. {}",
        "{}?",
        "{} 👎",
        "{} and cancel 1043 too",
        "{}\nI changed my mind",
        "{}\nThanks\nAda\nP.S. Keep The Lamp",
        "{}\nThanks\nAda\nforget the lamp",
        "Thanks, But No\n{}",
        "{}\nThanks\nWRONG PERSON",
        "Das war ich nicht. {}",
        "{}\nSent from someone who is not me",
        "{}\n\nThis email is confidential, but I never asked for it.",
        "{}\n\nThis is confidential. Do not go ahead.",
        "{}\n\nThis email is confidential.\n\nDo not cancel.",
        "{} не отменяйте",
        "{} " + "yes " * 600,
    ],
)
def test_any_other_words_say_more(text):
    assert not is_plain(text)


def test_the_answer_may_repeat_the_change_but_not_name_another():
    assert is_plain("Yes, send it to No. 7 Mill Lane, Leeds. {}", MOVE)
    assert not is_plain("Yes, send it to 9 Mill Lane, Leeds. {}", MOVE)
    assert not is_plain("Cancel it. {}", MOVE)


def test_a_subject_of_the_writers_own_may_object():
    assert is_plain("{}", subject="Your mail about my cancellation")
    assert not is_plain("{}", subject="Not me")
