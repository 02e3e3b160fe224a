from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.mail.addresses import deliverable_address
from sayso.mail.compose import Letter, compose, reply_references, reply_subject
from tests.support.mails import parse, text_of

LETTER = Letter(
    approval_id="apr_1",
    date=datetime(2026, 12, 1, tzinfo=UTC),
    from_address="help@shop.example",
    from_name="The Shop",
    to="ada@customer.example",
    bcc=("help@shop.example",),
    subject="Re: Order",
    text="Hello",
    in_reply_to=None,
    references=(),
    files=(),
)
LINE = st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), max_size=200)


def test_a_long_message_id_stays_plain_bytes():
    parent = f"<{'x' * 120}@home.example>"
    raw = compose(replace(LETTER, in_reply_to=parent, references=("<c1@home.example>", parent)))
    assert f"In-Reply-To: {parent}\r\n".encode() in raw
    assert f"References: <c1@home.example>\r\n {parent}\r\n".encode() in raw


def test_the_same_letter_is_the_same_bytes_and_names_no_bcc():
    assert compose(LETTER) == compose(LETTER)
    assert b"Message-ID: <apr_1@shop.example>\r\n" in compose(LETTER)
    assert b"Bcc" not in compose(LETTER)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0"), min_size=1))
def test_any_text_arrives_as_it_was_approved(text):
    raw = compose(replace(LETTER, text=text))
    assert text_of(parse(raw)) == text.removesuffix("\n")
    assert raw.isascii()
    assert max(map(len, raw.split(b"\r\n"))) <= 998


@given(LINE | st.sampled_from(["=?utf-8?q?a=0ABcc:_eve@x.example?=", "x" * 998, " a  b "]))
def test_any_subject_arrives_as_it_was_approved(subject):
    raw = compose(replace(LETTER, subject=subject))
    assert (parse(raw)["Subject"] or "").strip() == subject.strip()
    assert max(map(len, raw.split(b"\r\n"))) <= 998


@pytest.mark.parametrize("name", ["Müller & Söhne", 'The "Best" Shop, Ltd.', "a <eve@x.example>"])
def test_the_shops_name_stays_a_name(name):
    (sender,) = parse(compose(replace(LETTER, from_name=name)))["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (name, "help@shop.example")


def test_references_follow_the_parents():
    assert reply_references("<c>", ("<a>", "<b>"), ("<b>",)) == ("<a>", "<b>", "<c>")
    assert reply_references("<c>", (), ("<b>",)) == ("<b>", "<c>")
    assert reply_references(None, (), ()) == ()
    chain = reply_references("<last>", tuple(f"<{n}>" for n in range(100)), ())
    assert (len(chain), chain[0], chain[-2:]) == (20, "<0>", ("<99>", "<last>"))


def test_a_subject_gets_one_re():
    assert [reply_subject(each) for each in ("Hi", "RE: Hi", "")] == ["Re: Hi", "RE: Hi", "Re:"]


@pytest.mark.parametrize(
    ("subject", "reply"),
    [
        ("AW: Re: AW: Tassen", "Re: Tassen"),
        ("Re: Antw: RE : R: RES: SV[2]: Re: 1042", "Re: 1042"),
        ("AW: [Ticket #77] Re: [Ticket #77] Re: Lamp", "Re: [Ticket #77] Lamp"),
        ("Ref: 1042", "Re: Ref: 1042"),
        ("AW: WG: Tassen", "Re: WG: Tassen"),
    ],
)
def test_reply_prefixes_of_any_language_do_not_pile_up(subject, reply):
    assert reply_subject(subject) == reply


def test_an_address_keeps_its_name_and_gets_an_ascii_domain():
    assert deliverable_address(" Mara_K+x@Bücher.Example ") == "Mara_K+x@xn--bcher-kva.example"


@pytest.mark.parametrize(
    "text",
    ["", "ada", "a@", "@b.example", "a@b.example, c@d.example", "Ada <a@b.example>", "ä@b.example",
     "a@b.example\r\nBcc: e@x.example", "a@b.example\n", "a%e.example@b.example", "a..b@c.example",
     f"{'a' * 250}@b.example"],
)  # fmt: skip
def test_anything_but_one_plain_address_is_refused(text):
    with pytest.raises(ValueError, match="one plain address"):
        deliverable_address(text)
