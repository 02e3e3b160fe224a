import io

import pypdf
import pytest
from pypdf.annotations import Link
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from sayso.desk.help_pages import reading
from sayso.desk.help_pages.reading import Unreadable, passages_in, read_here

TITLE, BOLD, PLAIN = "/F0 16", "/F1 11", "/F0 11"


def pdf(*pages, link=None, password=None):
    """A PDF whose pages are lists of a font, a height and a line."""
    writer = pypdf.PdfWriter()
    fonts = {
        f"/F{number}": names({"/Subtype": "/Type1", "/BaseFont": name})
        for number, name in enumerate(("/Helvetica", "/Helvetica-Bold"))
    }
    for lines in pages:
        page, stream = writer.add_blank_page(595, 842), DecodedStreamObject()
        drawn = (f"BT {font} Tf 70 {y} Td ({text}) Tj ET\n" for font, y, text in lines)
        stream.set_data("".join(drawn).encode())
        page.replace_contents(stream)
        page[NameObject("/Resources")] = names({"/Font": names(fonts)})
    if link:
        writer.add_annotation(0, Link(rect=(70, link[0] - 2, 200, link[0] + 10), url=link[1]))
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def names(values):
    return DictionaryObject(
        {NameObject(k): NameObject(v) if isinstance(v, str) else v for k, v in values.items()}
    )


def test_a_pdf_loses_its_line_breaks_and_page_furniture():
    header = (PLAIN, 790, "Fern Ltd, customer care")
    first = [
        header,
        (TITLE, 700, "Shipping"),
        (PLAIN, 680, "We send parcels on weekdays, and they take about"),
        (PLAIN, 666, "three days to arrive. See our map of the zones."),
        (PLAIN, 640, "Islands cost more."),
        (BOLD, 140, "Returns"),
        (PLAIN, 126, "You can send anything back within 30 days of de-"),
        (PLAIN, 50, "Page 1 of 2"),
    ]
    second = [header, (PLAIN, 700, "livery, as long as it is unused."), (PLAIN, 50, "- 2 -")]
    passages = passages_in(pdf(first, second, link=(666, "https://shop.example/map")), "a.pdf")
    assert [(each.heading, each.text) for each in passages] == [
        (
            "Shipping",
            "We send parcels on weekdays, and they take about three days to arrive. See our map of "
            "the zones. (https://shop.example/map)\n\nIslands cost more.",
        ),
        (
            "Returns",
            "You can send anything back within 30 days of delivery, as long as it is unused.",
        ),
    ]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pdf([], []), "may be a scan"),
        (pdf([(PLAIN, 700, "Returns")], password="secret"), "protected by a password"),
        (pdf([(PLAIN, 700, "Returns")])[:300], "damaged, or in the middle of a save"),
    ],
    ids=["scan", "password", "half"],
)
def test_a_pdf_without_readable_text_says_why(data, words):
    with pytest.raises(Unreadable, match=words):
        read_here(data, "a.pdf")


def test_a_pdf_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(reading, "MAX_SECONDS", 0.001)
    with pytest.raises(Unreadable, match="too much time or memory"):
        passages_in(pdf([(PLAIN, 700, "You can send anything back within 30 days.")]), "a.pdf")
