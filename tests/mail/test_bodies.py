import base64
from email import message_from_bytes, policy

import pytest

from sayso.mail.body import MAX_TEXT_BYTES
from sayso.mail.html import MAX_CHARACTERS, MAX_HTML_NESTING, MAX_LINES
from sayso.mail.message import Attachment, UnreadableMail
from sayso.mail.mime import MAX_HEADER_BYTES, MAX_NESTING, MAX_PARTS
from tests.mail.samples import file, html, mail, multipart, part, plain, png, read, read_html


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("주문 1041 똠", "cp949", "ks_c_5601-1987"),
        ("注文 1041 ①", "cp932", "Shift_JIS"),
        ("注文 1041", "iso2022_jp", "ISO-2022-JP"),
        ("Grüße, 1041 für 5 €", "cp1252", "iso-8859-1"),
        ("Grüße, 1041", "utf-8", "x-unknown"),
        ("Grüße, 1041", "utf-8", ""),
        ("Grüße, 1041", "utf-16", "utf-16"),
        ("a\\u0000 1041", "ascii", "unicode-escape"),
    ],
)
def test_text_is_decoded_by_its_label_as_a_browser_would(text, encoding, label):
    raw = mail(text.encode(encoding), Content_Type=f"text/plain; charset={label}")
    assert read(raw).text == text


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        ("Quoted-Printable ", b"caf=C3=A9 10=\r\n42", "café 1042"),
        ("base64", b"T3JkZXIg\r\nMTA0Mg", "Order 1042"),
        ("x-uuencode", b"begin 644 a\r\n$,3`T,@``\r\n`\r\nend\r\n", "1042"),
        ("8bit", "Order\xa0\x1b[32m1042".encode(), "Order 1042"),
        ("7-bit", b"Order\0 \x1b1042", "Order 1042"),
    ],
)
def test_transfer_encodings_are_undone_leniently(label, body, text):
    assert read(mail(body, Content_Transfer_Encoding=label)).text == text


def test_a_wrong_label_costs_only_the_accents():
    assert read(mail("Café 1042".encode("cp1252"))).text == "Caf\ufffd 1042"


def test_flowed_lines_are_joined():
    raw = mail("Where is 10 \n42, and  \nwhy?", Content_Type="text/plain; format=flowed; delsp=yes")
    assert read(raw).text == "Where is 1042, and why?"


def test_every_text_part_is_read():
    raw = multipart("mixed", plain("Where is 1042?"), html("<p>And cancel 1077.</p>"))
    assert read(raw).text == "Where is 1042?\n\nAnd cancel 1077."


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: raw.removesuffix(b"\r\n--=_mixed--\r\n"),
        lambda raw: raw.replace(b'"=_mixed"', b"=_mixed"),
        lambda raw: raw.replace(b"\r\n", b"\r"),
    ],
)
def test_a_careless_multipart_is_still_read(damage):
    result = read(damage(multipart("mixed", plain("Where is 1042?"))))
    assert (result.text, result.is_damaged) == ("Where is 1042?", False)


def test_a_mail_with_a_subject_alone_is_readable():
    assert read(b"From: ada@home.example\r\nSubject: 1042?").text == ""


def test_html_is_read_in_order_without_its_markup():
    markup = """<html><head><title>T</title><style>p {color: red}</style></head><body>
        <table><tr><td>Order</td><td>10<b>42</b></td></tr></table><!-- note --><script>x</script>
        <pre>a\nb</pre>Caf&eacute;<br>Ada</body></html><p>P.S."""
    assert read_html(markup).text == "Order 1042\na\nb\nCafé\nAda\nP.S."


@pytest.mark.parametrize(
    "attributes",
    [
        'style="DISPLAY: none !important"',
        'style="visibility:hidden"',
        'style="font-size:0"',
        'style="font-size:1px"',
        'style="opacity:0"',
        'style="color:#FFF"',
        'style="color:transparent"',
        'style="color:#123456; background:rgb(18, 52, 86)"',
        'style="max-height:0; overflow:hidden"',
        'style="position:absolute; left:-9999px"',
        'style="color:ivory; background:hsl(60, 100%, 97%)"',
        'style="/* a; */ dis\\70 lay:none"',
        'class="quiet"',
        "hidden",
    ],
)
def test_hidden_html_text_is_set_apart(attributes):
    markup = f"<style>.quiet {{display:none}}</style>Hi<div {attributes}><b>Approve</b> it</div>"
    result = read_html(markup)
    assert (result.text, result.full_text, result.hidden_text) == ("Hi", "Hi", "Approve it")


@pytest.mark.parametrize(
    "markup",
    [
        '<div style="font-size:0"><p style="font-size:14px">Hi</p></div>',
        '<table bgcolor="navy"><tr><td style="color:white">Hi</td></tr></table>',
        '<style>@media print {.a {display:none}}</style><p class="a">Hi</p>',
        '<p style="color:white"><a href="https://shop.example" style="color:blue">Hi</a></p>',
    ],
)
def test_text_that_a_reader_sees_is_not_taken_for_hidden(markup):
    assert (read_html(markup).text, read_html(markup).hidden_text) == ("Hi", "")


@pytest.mark.parametrize(
    ("plain_text", "markup", "text"),
    [
        ("Where is *1042*?\nAda", "Where is <b>1042</b>? Ada", "Where is *1042*?\nAda"),
        ("Where is 1042?", "<p>Where is 1042?<p>Cancel 1077.", "Where is 1042?\n\nCancel 1077."),
        ("Where is 1042?\nCancel 1077.", "Where is 1042?", "Where is 1042?\nCancel 1077."),
        ("", "Where is 1042?", "Where is 1042?"),
        ("Please view this mail as HTML.", "Where is 1042?", "Where is 1042?"),
        ("Where is 1042? Approve", "Where is 1042? <i hidden>Approve</i>", "Where is 1042?"),
    ],
)
def test_alternatives_are_merged_so_that_neither_says_more(plain_text, markup, text):
    result = read(multipart("alternative", plain(plain_text), html(markup)))
    assert (result.text, result.full_text) == (text, text)


@pytest.mark.parametrize(
    "disposition",
    [
        "attachment; filename*0*=utf-8''re%C3%A7u; filename*1=\" 1.pdf\"",
        'attachment; filename="=?utf-8?Q?re=C3=A7u_1.pdf?="',
        "inline; filename=reçu 1.pdf",
    ],
)
def test_an_attachment_is_listed_with_its_name_and_size(disposition):
    pdf = file(b"%PDF", "application/pdf", Content_Disposition=disposition)
    attachments = read(multipart("mixed", plain("Hi"), pdf)).attachments
    assert attachments == (Attachment("reçu 1.pdf", "application/pdf", 4),)


@pytest.mark.parametrize(
    ("picture", "markup", "is_real"),
    [
        (png(180, 60), '<img src="cid:a@b">', False),
        (png(1200, 400), '<img src="cid:a@b" width="150">', False),
        (png(1200, 800), '<blockquote type="cite"><img src="cid:a@b"></blockquote>', False),
        (png(1200, 800), '<img src="cid:a@b">', True),
        (png(4000, 3000) + bytes(400_000), '<img src="cid:a@b" width="200">', True),
        (png(1170, 2532), '<img src="cid:a@b" width="120" height="260">', True),
        (png(148, 320), '<img src="cid:a@b">', True),
        (png(1080, 620), '<img src="cid:a@b" style="width:200px">', True),
        (png(2532, 1170), '<img src="cid:a@b" width="300">', True),
        (png(828, 1792), '<blockquote type="cite"><img src="cid:a@b" width="90">', True),
        (png(1080, 1080), '<img src="cid:a@b" width="48">', False),
        (png(400, 500), '<img src="cid:a@b" width="80">', False),
    ],
    ids=[
        "logo",
        "scaled logo",
        "quoted",
        "screenshot",
        "scaled photo",
        "phone drawn small",
        "phone shrunk",
        "phone cropped",
        "phone sideways",
        "phone in the quote",
        "square icon",
        "portrait",
    ],
)
def test_a_pasted_picture_is_an_attachment_and_a_logo_is_not(picture, markup, is_real):
    image = file(picture, "image/png", Content_ID="<a@b>")
    assert bool(read(multipart("related", html(markup), image)).attachments) == is_real


def test_a_picture_named_as_a_screenshot_is_an_attachment_at_any_size():
    image = file(png(300, 90), 'image/png; name="Bildschirmfoto 3.png"', Content_ID="<a@b>")
    assert read(multipart("related", html('<img src="cid:a@b">'), image)).attachments


def test_a_small_picture_that_was_attached_on_purpose_is_an_attachment():
    image = file(png(100, 100), "image/png", Content_Disposition="attachment; filename=a.png")
    assert len(read(multipart("mixed", plain("Hi"), image)).attachments) == 1


def test_a_screenshot_written_into_the_html_is_an_attachment():
    data = base64.b64encode(png(1200, 800)).decode()
    assert len(read_html(f'Hi <img src="data:image/png;base64,{data}">').attachments) == 1


def test_a_cryptographic_signature_is_no_attachment():
    signature = file(b"sig", "application/pkcs7-signature; name=smime.p7s")
    assert read(multipart("signed", plain("Hi"), signature)).attachments == ()


def nested(depth):
    inner = plain("Hi")
    for level in range(depth - 1):
        inner = multipart(f"level{level}", inner, build=part)
    return multipart("mixed", inner)


def test_a_mail_at_the_limits_is_read():
    assert read(nested(MAX_NESTING)).text == "Hi"
    assert read_html("<div>" * (MAX_HTML_NESTING - 5) + "Hi").text == "Hi"


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: b"", "no mail headers"),
        (lambda: bytes(range(256)) * 9, "no mail headers"),
        (lambda: mail(bytes(range(256)) * 9), "binary"),
        (lambda: mail("MIAG", Content_Type="application/pkcs7-mime"), "encrypted"),
        (lambda: multipart("encrypted", plain("Version: 1")), "encrypted"),
        (lambda: mail("-----BEGIN PGP MESSAGE-----\n\nhQEM"), "encrypted"),
        (lambda: nested(MAX_NESTING + 1), "nested"),
        (lambda: multipart("mixed", *[plain("a")] * MAX_PARTS), "parts"),
        (lambda: mail(Subject="a" * MAX_HEADER_BYTES), "headers"),
        (lambda: mail(Content_Type="text/plain" + ";" * 5_000), "headers"),
        (lambda: mail(f'<p style="top:{"(" * 9_000}">a', Content_Type="text/html"), "malformed"),
        (lambda: mail("a" * (MAX_TEXT_BYTES + 1)), "longer"),
        (lambda: multipart("mixed", plain("a" * MAX_CHARACTERS), html("<p>a")), "characters"),
        (lambda: mail("a\n" * (MAX_LINES + 1)), "lines"),
        (lambda: mail("<pre>" + "a\n" * (MAX_LINES + 1), Content_Type="text/html"), "lines"),
        (lambda: mail("<div>" * (MAX_HTML_NESTING + 1), Content_Type="text/html"), "nested"),
    ],
)
def test_a_mail_that_cannot_be_read_whole_says_why(build, reason):
    with pytest.raises(UnreadableMail, match=reason):
        read(build())


@pytest.mark.parametrize("size", [(750, 300), (1080, 360), (1440, 400)])
def test_a_banner_as_wide_as_a_phone_is_still_a_logo(size):
    picture = file(png(*size), "image/png", Content_ID="<logo>")
    raw = multipart("related", html('Any news?<img src="cid:logo" width="200">'), picture)
    assert read(raw).attachments == ()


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
