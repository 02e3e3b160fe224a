from html import escape

import pytest

from tests.mail.samples import SHOP, mail, read, read_html, read_reply

OURS = """Hello Ada,

Your order 1042 is packed. If you want to cancel the order, write to
help@shop.example or see https://shop.example/help.

Kind regards,
The Shop"""
OUTLOOK = """________________________________
From: The Shop <help@shop.example>
Sent: Monday, December 14, 2026 9:12 AM
To: Ada Lind <ada@home.example>
Subject: Order 1042
"""
GMAIL = "On Mon, Dec 14, 2026 at 9:12 AM The Shop <help@shop.example> wrote:"

ATTRIBUTIONS = [
    GMAIL,
    "On Mon, Dec 14, 2026 at 9:12\u202fAM The Shop <\nhelp@shop.example> wrote:",
    "On Dec 14, 2026, at 09:12, The Shop\n<help@shop.example>\nwrote:",
    "On Monday, 14 December 2026, 09:12:44 GMT, The Shop <help@shop.example> wrote:",
    "On 14 Dec 2026, at 09:12, We Love Mugs! <help@shop.example> wrote:",
    "Dec 14, 2026, 09:12 by help@shop.example:",
    "On 14/12/26 09:12, The Shop wrote:",
    "On Mon, 14 Dec 2026 09:12:44 +0100\nThe Shop <help@shop.example> wrote:",
    "--- On Mon, 12/14/26, The Shop <help@shop.example> wrote:",
    "---- On Mon, 14 Dec 2026 09:12:44 +0100 The Shop <help@shop.example> wrote ----",
    "---- The Shop wrote ----",
    "The Shop <help@shop.example> wrote:",
    "The Shop <help@shop.example> writes:",
    "The Shop wrote on 14/12/2026 09:12:",
    "In a message dated 12/14/2026 9:12:44 A.M. Eastern Time, help@shop.example writes:",
    "2026-12-14 9:12 GMT+01:00 The Shop <help@shop.example>:",
    "2026/12/14 The Shop <help@shop.example>",
    "(2026/12/14 9:12), The Shop wrote:",
    "Am 14.12.2026 um 09:12 schrieb The Shop <help@shop.example>:",
    "Am Mo., 14. Dez. 2026 um 09:12 Uhr schrieb The Shop <\nhelp@shop.example>:",
    "Am Montag, den 14.12.2026, 09:12 +0100 schrieb The Shop:",
    "The Shop <help@shop.example> schrieb am Mo., 14. Dez. 2026,\n09:12:",
    "The Shop <help@shop.example> hat am 14.12.2026 09:12 CET geschrieben:",
    "Le lun. 14 déc. 2026 à 09:12, The Shop <help@shop.example> a\nécrit\u00a0:",
    "Le 14/12/2026 à 09:12, The Shop a écrit :",
    "El lun, 14 dic 2026 a las 9:12, The Shop (<help@shop.example>)\nescribió:",
    "El 14 de diciembre de 2026, 9:12, The Shop <help@shop.example> escribió:",
    "Il giorno lun 14 dic 2026 alle ore 09:12 The Shop <help@shop.example> ha\nscritto:",
    "Em seg., 14 de dez. de 2026 às 09:12, The Shop <help@shop.example>\nescreveu:",
    "Em segunda-feira, 14 de dezembro de 2026, The Shop <help@shop.example> escreveu:",
    "The Shop <help@shop.example> escreveu no dia segunda, 14/12/2026 à(s)\n09:12:",
    "No dia 14/12/2026, às 09:12, The Shop <help@shop.example> escreveu:",
    "Op ma 14 dec 2026 om 09:12 schreef The Shop <help@shop.example>:",
    "Op 14 dec. 2026 om 09:12 heeft The Shop <help@shop.example> het volgende\ngeschreven:",
    "Den mån 14 dec. 2026 kl 09:12 skrev The Shop <help@shop.example>:",
    "man. 14. des. 2026 kl. 09:12 skrev The Shop <help@shop.example>:",
    "ma 14. jouluk. 2026 klo 9.12 The Shop (help@shop.example) kirjoitti:",
    "The Shop <help@shop.example> kirjoitti 14.12.2026 kello 9.12:",
    "W dniu 14.12.2026 o 09:12, The Shop pisze:",
    "pon., 14 gru 2026 o 09:12 The Shop <help@shop.example> napisał(a):",
    "Wiadomość napisana przez The Shop <help@shop.example> w dniu 14.12.2026, o godz. 09:12:",
    "po 14. 12. 2026 v 9:12 odesílatel The Shop <help@shop.example> napsal:",
    "The Shop <help@shop.example> ezt írta (időpont: 2026. dec. 14., H, 9:12):",
    "The Shop <help@shop.example>, 14 Ara 2026 Pzt, 09:12 tarihinde şunu\nyazdı:",
    "пн, 14 дек. 2026 г. в 09:12, The Shop <help@shop.example>:",
    '14.12.2026, 09:12, "The Shop" <help@shop.example>:',
    "The Shop <help@shop.example> 于2026年12月14日周一 09:12写道：",
    "在 2026年12月14日，09:12，The Shop <help@shop.example> 写道：",
    "2026年12月14日(月) 9:12 The Shop <help@shop.example>:",
    "2026년 12월 14일 (월) 오전 9:12, The Shop <help@shop.example>님이 작성:",
    "Vào Th 2, 14 thg 12, 2026 vào lúc 09:12 The Shop <help@shop.example> đã viết:",
    "Quoting The Shop <help@shop.example>:",
]
HEADER_BLOCKS = [
    OUTLOOK,
    "-----Original Message-----",
    "-------- Message d'origine --------\nDe : The Shop\nDate : 14/12/2026 09:12",
    "------- Original Message -------\n" + GMAIL,
    "Von: The Shop\nGesendet: Montag, 14. Dezember 2026 09:12\nAn: Ada\nBetreff: 1042",
    'Gesendet: Montag, 14. Dezember 2026 um 09:12 Uhr\nVon: "The Shop"\nAn: Ada\nBetreff: 1042',
    "De\u00a0: The Shop\nEnvoyé\u00a0: 14 décembre 2026 09:12\nÀ\u00a0: Ada\nObjet\u00a0: 1042",
    "De: The Shop\nEnviado el: lunes, 14 de diciembre de 2026 9:12\nPara: Ada\nAsunto: 1042",
    "Da: The Shop\nInviato: lunedì 14 dicembre 2026 09:12\nA: Ada\nOggetto: 1042",
    "*De:* The Shop\n*Enviada em:* 14 de dezembro de 2026 09:12\n*Para:* Ada\n*Assunto:* 1042",
    "Van: The Shop\n\nVerzonden: maandag 14 december 2026 09:12\n\nAan: Ada\n\nOnderwerp: 1042",
    "From: The Shop\nSent: Monday\nTo: Ada Lind; Bo\nLind; Cy\nLind; Di\nLind\nSubject: 1042",
    "From: The Shop <help@shop.example>To: <ada@home.example>Sent: 14 Dec 2026Subject: 1042",
    "发件人: The Shop\n发送时间: 2026年12月14日 9:12\n收件人: Ada\n主题: 1042",
    "보낸 사람: The Shop\n보낸 날짜: 2026년 12월 14일\n받는 사람: Ada\n제목: 1042",
    "##- Please type your reply above this line -##",
]


def quoted(text):
    return "\n".join(f"> {line}" for line in text.split("\n"))


@pytest.mark.parametrize("attribution", ATTRIBUTIONS)
def test_history_goes_and_the_words_above_and_below_it_stay(attribution):
    body = f"On 3 May I asked too.\nAny news\n{attribution}\n{quoted(OURS)}\n\nAnd cancel 1077."
    assert read_reply(body).text == "On 3 May I asked too.\nAny news\n\nAnd cancel 1077."


@pytest.mark.parametrize("opening", [*HEADER_BLOCKS, GMAIL])
def test_history_without_quote_marks_goes_too(opening):
    reply = read_reply(f"Any news?\n\n{opening}\n\n{OURS}")
    assert (reply.text, reply.forwarded) == ("Any news?", False)
    assert OURS in reply.full_text


def test_a_dated_line_right_above_an_attribution_is_kept():
    body = "Hi\nOn 5 May cancel it\nThe Shop <help@shop.example> wrote:\n> It is packed."
    assert read_reply(body).text == "Hi\nOn 5 May cancel it"


def test_a_reply_run_together_with_its_quote_is_parted_from_it():
    assert read_reply(f"Any news? {GMAIL}Hello Ada, it is packed.").text == "Any news?"


def test_an_answer_between_quotes_is_kept():
    reply = read_reply("Hello\n> Which order?\n1077, and please cancel it")
    assert reply.text == "Hello\n1077, and please cancel it"


def test_words_below_an_indented_quote_are_kept():
    body = f"Any news?\n\n{GMAIL}\n\n    It is packed.\n\nAnd cancel 1077."
    assert read_reply(body).text == "Any news?\n\nAnd cancel 1077."


@pytest.mark.parametrize(
    "words",
    [
        "On 3 May 2026 at 10:30 you wrote:",
        "On Monday your colleague Bo wrote:",
        "Cancel it, whatever Bo wrote:",
        "Cancel 1077 today. Bo <bo@shop.example> wrote:",
        "Am 3. Mai 2026 schrieb ich Ihnen:",
        "Send the refund by 14/12/2026 10:00 to ada@home.example:",
        "From: Porto\nTo: Lyon\nDate: 3 May",
        "From: Ada Lind\nTo: Support\nSubject: Refund",
        "3 May 2026 delivery to Bo <bo@work.example>",
        "Forwarded",
        "Reply",
        "-----",
    ],
)
@pytest.mark.parametrize("below", ["It is late.", "> It is packed."])
def test_words_that_only_resemble_an_opening_are_kept(words, below):
    reply = read_reply(f"Hello\n\n{words}\n{below}\n\nI want a refund.")
    assert words in reply.text
    assert "I want a refund." in reply.text


def test_quote_marks_in_a_mail_that_answers_nothing_are_the_senders_own():
    body = "Two things:\n> where is 1042\n> cancel 1077"
    assert read(mail(body)).text == body


def test_a_mail_that_is_all_quote_keeps_it():
    assert "cancel it" in read_reply(f"{GMAIL}\n> It is packed. cancel it").text


def test_history_is_kept_when_the_sender_says_they_wrote_in_it():
    body = f"My answers are below in red.\n\n{OUTLOOK}\nWhich size? Large, and blue."
    assert "Large, and blue." in read_reply(body).text


def test_a_postscript_below_unmarked_history_is_kept():
    body = f"Any news?\n\n{OUTLOOK}\n{OURS}\n\nP.S. I have moved."
    assert read_reply(body).text == "Any news?\n\nP.S. I have moved."


@pytest.mark.parametrize(
    ("before", "after", "typed"),
    [
        ("is packed.", "is packed. [AL: wrong size!]", "[AL: wrong size!]"),
        ("The Shop", "The Shop\n\nAlso, I have moved", "Also, I have moved"),
        ("The Shop", "The Shop\n\ncancel the order", "cancel the order"),
        ("order 1042 is", "order 1077 is", "1077"),
    ],
)
@pytest.mark.parametrize("style", [lambda t: f"{OUTLOOK}\n{t}", lambda t: f"{GMAIL}\n{quoted(t)}"])
def test_words_typed_inside_a_quote_that_we_hold_are_found(before, after, typed, style):
    body = f"Any news?\n\n{style(OURS.replace(before, after))}"
    assert typed in read_reply(body, earlier_texts=(OURS,)).text


def test_wrapping_and_decoration_add_nothing_to_a_quote():
    decorated = (
        "You don't often get email from help@shop.example. Learn why this is important\n"
        "[image: The Shop logo]\n*Hello Ada,*\nYour order\n1042 is packed. If you\nwant to cancel"
        " the order, write to help@shop.example<mailto:help@shop.example> or see\n"
        "https://links.example/?to=shop.example.\nKind regards, The\u00a0Shop"
    )
    older = "On 13/12/2026 08:00, Ada Lind wrote:\n> Where is it?"
    body = f"Any news?\n\n{GMAIL}\n{quoted(decorated)}\n{quoted(older)}"
    assert read_reply(body, earlier_texts=("Where is it?", OURS)).text == "Any news?"


def test_a_quoted_message_that_we_do_not_hold_adds_nothing():
    receipt = "Thank you for your order. You may return it within 30 days.\nKind regards,\nThe Shop"
    body = f"Any news?\n\n{OUTLOOK}\n{OURS}\n\n{OUTLOOK}\n{receipt}"
    assert read_reply(body, earlier_texts=(OURS,)).text == "Any news?"


@pytest.mark.parametrize(
    "history",
    [
        '<div class="gmail_quote"><div>On 14/12/2026 09:12, Shop wrote:</div>'
        '<blockquote class="gmail_quote">It is packed.</blockquote></div>',
        '<blockquote type="cite">On 14 Dec 2026, at 09:12, Shop wrote:<br></blockquote>'
        '<blockquote type="cite"><div>It is packed.</div></blockquote>',
        '<div class="yahoo_quoted"><div>On Monday, Shop wrote:</div><div>It is packed.</div></div>',
    ],
)
def test_html_history_goes_and_the_words_below_it_stay(history):
    reply = read_html(f"<div>Any news?</div>{history}<div>And 1077?</div>", Subject="Re: 1042")
    assert reply.text == "Any news?\nAnd 1077?"


def test_an_indented_html_paragraph_is_no_quote():
    markup = 'Hi<blockquote style="margin:0 0 0 40px;border:none">cancel 1077</blockquote>'
    assert read_html(markup, Subject="Re: 1042").text == "Hi\ncancel 1077"


RECEIPT = """Thank you for your order!

Order 1042
Blue mug 12.00
Ship to: 4 Old Road, Leeds
View my order | My account | Help

If something arrives broken, or you want to
cancel the order, please let us know. Damaged items are replaced.
You can cancel it until it ships. Please keep this e-mail.
Any questions?

Kind regards,
The Shop"""
QUOTE_STYLES = {
    "Outlook": lambda text: mail(f"Any news?\n\n{OUTLOOK}\n{text}", Subject="Re: 1042"),
    "marks": lambda text: mail(f"Any news?\n\n{GMAIL}\n{quoted(text)}", Subject="Re: 1042"),
    "HTML": lambda text: mail(
        f"Any news?<div>{escape(GMAIL)}</div><blockquote>{'<br>'.join(text.splitlines())}",
        Subject="Re: 1042",
        Content_Type="text/html; charset=utf-8",
    ),
}


@pytest.mark.parametrize("style", QUOTE_STYLES)
@pytest.mark.parametrize("after", ["Leeds", "The Shop"])
@pytest.mark.parametrize(
    "typed",
    [
        " <- that is wrong, I live at 5 Elm Street now",
        "\n\nAlso, the lid never turned up.",
        "\nPlease send it to the office instead.",
        "\nIch möchte die Tasse doch nicht.",
        "\nMerci d'annuler la deuxième tasse.",
        "\nPor cierto, falta la factura.",
        "\nVorrei un rimborso.",
        "\nA caneca chegou partida.",
        "\nIk ben verhuisd naar Gent.",
    ],
)
def test_a_request_typed_into_a_quote_that_we_do_not_hold_is_found(style, after, typed):
    raw = QUOTE_STYLES[style](RECEIPT.replace(after, after + typed))
    assert typed.strip(" \n<") in read(raw, own_addresses=frozenset({SHOP})).text


@pytest.mark.parametrize("style", QUOTE_STYLES)
def test_the_small_print_of_a_quoted_receipt_is_no_request(style):
    reply = read(QUOTE_STYLES[style](RECEIPT), own_addresses=frozenset({SHOP}))
    assert reply.text == "Any news?"
    assert "Order 1042" in reply.quoted_text


@pytest.mark.parametrize(
    "history", ["> Where is my order?", f"{GMAIL}\n> It is packed.\n>\n>> I need my order soon."]
)
def test_the_senders_earlier_question_is_not_asked_again_by_being_quoted(history):
    assert read_reply(f"Thanks.\n\n{history}", own_addresses=frozenset({SHOP})).text == "Thanks."


def test_only_what_stands_below_the_senders_own_earlier_mail_is_new():
    earlier = "From: Ada Lind\nSent: 1 May 2026 09:00\nTo: Shop\nSubject: Hi\n\nI want a bill.\nAda"
    assert read_reply(f"Any news?\n\n{earlier}").text == "Any news?"
    assert read_reply(f"Any news?\n\n{earlier}\n\nPlease cancel 1077.").text.endswith("1077.")


def own_text(line):
    body = (
        f"Any news?\n\nOn Mon, 28 Dec 2026 at 10:00, Shop <{SHOP}> wrote:\n> Thanks.\n>\n> {line}"
    )
    return read_reply(body, own_addresses=frozenset({SHOP})).text


@pytest.mark.parametrize(
    "line",
    ["Please pay by bank transfer.", "Bitte überweisen Sie den Betrag.", "Update my preferences"],
)
def test_the_shops_own_request_stays_history(line):
    assert own_text(line) == "Any news?"


@pytest.mark.parametrize(
    "line",
    [
        "Make that three mugs.",
        "Can this be green instead?",
        "Old address, it should be 5 Elm Street.",
    ],
)
def test_a_correction_typed_into_the_quote_is_read(line):
    assert line in own_text(line)
