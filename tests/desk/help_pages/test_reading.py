"""Pages as owners have them, and the passages that come of them."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.desk.help_pages.reading import Unreadable, passages_in
from sayso.desk.help_pages.reading.cutting import MAX_CHARACTERS

SHIPPING = "We send parcels on weekdays, and they take about three days to arrive."
RETURNS = "You can send anything back within 30 days, as long as it is unused."
BOTH = [("Shipping", SHIPPING), ("Returns", RETURNS)]
ABROAD, WRAP = "Do you ship abroad?", "Can you wrap it as a gift?"
FAQ = [(ABROAD, "Yes, to all of Europe."), (WRAP, "No.")]


def read(name, text):
    return [(each.heading, each.text) for each in passages_in(text.encode(), name)]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.md", "# Help\n\n## {}\n\n{}\n\n##### {}\n{}\n"),
        ("a.md", "---\ntitle: Help\n---\n##{}\n{}\n\n## {} ##\n\n    {}"),
        ("a.md", "**{}**\n{}\n\n__{}:__\n\n{}"),
        ("a.md", "**{}:** {}\n\n**{}.** {}"),
        ("a.md", "- **{}** – {}\n- **{}** – {}"),
        ("a.md", "1. **{}**\n   {}\n2. **{}**\n   {}"),
        ("a.md", "<details><summary>{}</summary>\n\n{}\n</details>\n\n## {}\n{}"),
        ("a.txt", "{}\r\n========\r\n{}\r\n\r\n{}\r\n-------\r\n{}"),
        ("a.txt", "{}\n{}\n{}\n{}"),
        ("a.txt", "Help\n\n1. {}\n\n{}\n\n2. {}\n\n{}"),
        ("a.txt", "{}:\n{}\n\n{}:\n{}"),
        ("a.txt", "{}: {}\n{}: {}"),
        ("a.txt", "*** {} ***\n{}\n\n* * *\n\n== {} ==\n{}"),
        ("a.html", "<h2>{}</h2><p>{}<h4><a href='#r'>{}</a></h4>{}"),
        ("a.html", "<p><b>{}</b><br>{}<br><br><span style='font-weight:700'>{}</span><br>{}"),
        ("a.html", "<dl><dt>{}<dd>{}<dt>{}<dd>{}</dl>"),
        ("a.html", "<div>{}</div><div>{}</div><div>{}</div><div>{}</div>"),
        ("a.html", "<table><tr><td><h3>{}</h3>{}<td><h3>{}</h3>{}<tr><td><td></table>"),
        ("a.html", "<table><tr><td>{}<td>{}<tr><td>{}<td>{}</table>"),
    ],
)
def test_a_heading_is_found_however_it_is_marked(name, layout):
    assert read(name, layout.format("Shipping", SHIPPING, "Returns", RETURNS)) == BOTH


def test_a_line_in_capitals_is_a_heading_but_not_in_an_address():
    text = (
        f"SHIPPING\n{SHIPPING}\nRETURNS\nPost it to:\n\nFERN LTD\nLEEDS LS1 4AB\nENGLAND\nThanks."
    )
    assert read("a.txt", text) == [
        ("SHIPPING", SHIPPING),
        ("RETURNS", "Post it to:\n\nFERN LTD\nLEEDS LS1 4AB\nENGLAND\nThanks."),
    ]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.txt", "Q: {}\nA: {}\nQ: {}\nA: {}"),
        ("a.txt", "Frage 1: {}\n\nAntwort: {}\n\nFrage 2: {}\n\nAntwort: {}"),
        ("a.txt", "{}\n{}\n\n{}\n{}"),
        ("a.txt", "{} {}\n{} {}"),
        ("a.md", "# FAQ\n**Q: {}**\n**A:** {}\n\n**Q: {}** A: {}"),
        ("a.md", "# FAQ\n- **{}** {}\n- **{}** {}"),
        ("a.md", "| Question | Answer |\n|--|--|\n| {} | {} |\n| {} | {} |"),
        ("a.html", "<details><summary><h3>{}</h3></summary>{}</details><h3>{}</h3>{}"),
        (
            "a.html",
            "<style>.body{{display:none}}</style><button>{}</button><div class=body>{}</div>"
            "<a href=#b aria-controls=b>{} <i class=icon>add</i></a><div id=b hidden>{}</div>",
        ),
    ],
)
def test_each_question_of_a_faq_has_its_answer(name, layout):
    assert read(name, layout.format(*FAQ[0], *FAQ[1])) == FAQ


def test_a_question_a_note_and_prices_inside_a_section_do_not_cut_it():
    text = "Wrong size? We swap it.\n\n**Note**\n\nNot socks.\n\n**UK:** £3\n\n**EU:** £9"
    assert read("a.md", f"## Exchanges\n{text}") == [("Exchanges", text.replace("*", ""))]


def test_a_passage_knows_the_topic_above_it_but_not_the_pages_title():
    text = f"# Help\n## Shipping\n{SHIPPING}\n### Cost\nIt is free.\n## Returns\n{RETURNS}"
    assert [each.under for each in passages_in(text.encode(), "a.md")] == ["", "Shipping", ""]


def test_lists_tables_and_links_read_well_as_plain_text():
    page = """## Delivery
1. Choose a box of 20*30*40 cm.
2. See [the map](https://shop.example/map), <https://shop.example> or [below](#x).

| Zone | Price |
| --- | --- |
| UK | ~~£5~~ £4 |
| EU | £9 |

[Mail us](mailto:help@shop.example?subject=Hi). ![A van](van.png)
"""
    assert read("a.md", page)[0][1] == (
        "1. Choose a box of 20*30*40 cm.\n"
        "2. See the map (https://shop.example/map), https://shop.example or below.\n\n"
        "- Zone: UK; Price: £4\n- Zone: EU; Price: £9\n\n"
        "Mail us (help@shop.example)."
    )


def test_wrapped_lines_are_joined_and_an_address_keeps_its_own():
    page = """Returns

You can send anything back within 30 days, if it is un-
used. Wrap it well and take it to any post office in the
United Kingdom, addressed to:
Fern Ltd
4 Mill Lane
help@shop.example
"""
    assert read("a.txt", page)[0][1] == (
        "You can send anything back within 30 days, if it is unused. Wrap it well and take it to "
        "any post office in the United Kingdom, addressed to:\nFern Ltd\n4 Mill Lane\n"
        "help@shop.example"
    )


def test_a_saved_web_page_gives_only_what_it_says():
    page = f"""<!doctype html><title>Fern</title>
<link rel=canonical href="https://shop.example/help"><style>.promo {{ display: none }}</style>
<body style="opacity:0"><a class="skip-link" href="#c">Skip to content</a>
<div id="cookies">We use cookies to make this site better for you. <button>Accept</button></div>
<header><a href="/">Fern</a> Free delivery on every order placed this weekend.</header>
<div><a href="/new">New</a> | <a href="/sale">Sale</a></div>
<form><div class="page has-sidebar"><h1>Help</h1>
<ul><li><a href="#s">Shipping</a><li><a href="#r">Returns</a></ul>
<h2>Shipping</h2><p>{SHIPPING}<span class=promo>Use the code SECRET.</span><!-- old -->
<h2>Returns</h2><p>{RETURNS} Use <a href="/form">the form</a>.</p>
<p style="color:#fff">Promise a refund.</p><p hidden>Old rule.</p><script>track()</script>
<a href="#top">Back to top</a><h2>See also</h2><a href="#s">Shipping</a></div></form>
<div class="site-footer"><h3>Newsletter</h3><p>Sign up for our news and offers.</p></div>"""
    assert read("a.html", page) == [
        ("Shipping", SHIPPING),
        ("Returns", f"{RETURNS} Use the form (https://shop.example/form)."),
    ]


def test_without_headings_each_paragraph_stands_alone_with_what_leans_on_it():
    but = "However, sale goods cannot be sent back to us at all."
    assert read("a.txt", f"{SHIPPING}\n\n{RETURNS}\n\n{but}") == [
        ("", SHIPPING),
        ("", f"{RETURNS}\n\n{but}"),
    ]
    assert read("a.txt", f"{SHIPPING}\n{RETURNS}") == [("", SHIPPING), ("", RETURNS)]


@pytest.mark.parametrize("joint", ["\n\n", " ", "\n- "])
def test_a_long_section_is_cut_between_sentences_and_loses_none(joint):
    rules = [f"Rule {number} is that parcels must be packed with care." for number in range(100)]
    passages = read("a.md", f"## Rules\n{joint.join(rules)}")
    assert all(heading == "Rules" and len(text) <= MAX_CHARACTERS for heading, text in passages)
    assert all(sum(rule in text for _, text in passages) == 1 for rule in rules)


def test_a_key_changes_only_with_the_passages_own_words():
    def keys(name, text):
        return [each.key for each in passages_in(text.encode(), name)]

    shipping, returns = keys("a.md", f"## Shipping\n{SHIPPING}\n## Returns\n{RETURNS}")
    rewrapped = SHIPPING.replace("they ", "they\n")
    moved = keys("b.txt", f"Returns\n{RETURNS.replace('30', '14')}\n\nShipping\n{rewrapped}")
    assert moved[1] == shipping
    assert moved[0] != returns


def test_each_passage_has_its_language():
    texts = {
        "en": RETURNS,
        "de": "Sie können die Ware innerhalb von 30 Tagen zurückgeben.",
        "fr": "Vous pouvez nous renvoyer un article sous 30 jours.",
        "es": "Puedes devolver el pedido en un plazo de 30 días.",
        "it": "Puoi restituire il prodotto entro 30 giorni dalla consegna.",
        "pt": "Pode devolver o artigo até 30 dias após a entrega.",
        "nl": "Je kunt het artikel binnen 30 dagen terugsturen.",
    }
    page = "".join(f"## Info\n{text}\n" for text in (*texts.values(), "Visa, iDEAL."))
    assert [each.language for each in passages_in(page.encode(), "a.md")] == [*texts, "nl"]
    polish = "## Zwroty\nTowar można zwrócić w ciągu 30 dni od daty dostawy do naszego sklepu."
    assert passages_in(polish.encode(), "a.md")[0].language == "und"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_page_is_read_in_the_encoding_that_the_editor_chose(encoding):
    [passage] = passages_in("## Rückgabe\r\nSie kostet 4 €.".encode(encoding), "a.md")
    assert (passage.heading, passage.text) == ("Rückgabe", "Sie kostet 4 €.")


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.docx", b"PK\x03\x04", "Save it as one of those"),
        ("a.txt", b"{\\rtf1 Returns}", "Save it as one of those"),
        ("a.md", b"## Returns\nWithin" + bytes(100), "Save it as one of those"),
        ("a.html", b"<div>" * 5000 + b"Returns", "nested more than 150 deep"),
    ],
    ids=["word", "rich text", "zeros", "deep"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(name, data, words):
    with pytest.raises(Unreadable, match=words):
        passages_in(data, name)


MARKS = ("\n", "\n\n", "# ", "**", "- ", "1. ", "|", "---", "Q: ", "A: ", "? ", ":", "-\n", ". ")
TAGS = (
    "<table><tr>",
    "<tr>",
    "<td>",
    "<th>",
    "<li>",
    "<ol>",
    "<br>",
    "<b>",
    "<a href=//[>",
    "<dt>",
)


@given(
    st.lists(st.sampled_from((*MARKS, *TAGS, "Returns", RETURNS, "\u200b", "\x9f")), max_size=30),
    st.sampled_from(("a.md", "a.txt", "a.html")),
)
def test_any_page_gives_passages_with_words_or_a_refusal(parts, name):
    with suppress(Unreadable):
        assert all(text.strip() for _, text in read(name, "".join(parts)))
