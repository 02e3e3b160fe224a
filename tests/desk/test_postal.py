"""Splitting a written address, and checking a typed one. The addresses are made up."""

import re
from dataclasses import astuple, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.desk.postal import faults_of, split_address
from sayso.desk.record import PostalAddress

OLD = PostalAddress(
    "Ada Example", "Old Ltd", "1 Old Road", "Flat 9", "LS1 4AP", "Leeds", "OLD", "GB", "0113 496"
)

# The old country and the text, then: name|company|line1|line2|postcode|city|region|country.
SPLIT = """
GB 7 Mill Lane, York YO1 7HH
    ||7 Mill Lane||YO1 7HH|York||GB
GB 7 mill lane york yo1 7hh
    ||7 mill lane||YO1 7HH|york||GB
GB Ben Sample;Acme Ltd;Flat 2;14 High Street;Headingley;Leeds;LS6 2UE;United Kingdom
    Ben Sample|Acme Ltd|14 High Street|Flat 2, Headingley|LS6 2UE|Leeds||GB
GB Ada Example 3 Quarry Road, Guildford, Surrey, England, GU1 3XE
    ||3 Quarry Road||GU1 3XE|Guildford, Surrey||GB
GB Dr Priya Nair, 127 Lothian Road, Edinburgh, Midlothian, EH3 9AN
    Dr Priya Nair||127 Lothian Road||EH3 9AN|Edinburgh, Midlothian||GB
GB Rose Cottage, Mill Lane, Otley, LS21 1AA
    ||Rose Cottage, Mill Lane||LS21 1AA|Otley||GB
GB 4 Main Street, Mallow, County Cork, P51 X2F3
    ||4 Main Street||P51 X2F3|Mallow|CO|IE
IE Apt 3, 20 Pearse Street, Dublin 2
    ||20 Pearse Street|Apt 3||Dublin 2|D|IE
US 123 Main St Apt 4B Springfield IL 62701-1234
    ||123 Main St Apt 4B||62701-1234|Springfield|IL|US
US 350 5th Ave, Suite 200, New York 10118
    ||350 5th Ave|Suite 200|10118|New York|NY|US
DE 12 Elm Drive, Santa Fe, New Mexico 87501
    ||12 Elm Drive||87501|Santa Fe|NM|US
US 55 King St W, Toronto, Ontario M5K 1A1
    ||55 King St W||M5K 1A1|Toronto|ON|CA
AU 3/45 George Street, Sydney NSW 2000, Australia
    ||3/45 George Street||2000|Sydney|NSW|AU
DE Muster GmbH, Max Muster, Hauptstr. 5a, 2. OG, 60311 Frankfurt am Main
    Max Muster|Muster GmbH|Hauptstr. 5a|2. OG|60311|Frankfurt am Main||DE
DE Bahnhofstrasse 1 CH-8001 Zürich
    ||Bahnhofstrasse 1||8001|Zürich||CH
DE Mariahilfer Straße 12/3/7, 1060 Wien, Österreich
    ||Mariahilfer Straße 12/3/7||1060|Wien||AT
FR 12, rue du 8 Mai 1945 - 95700 Roissy en France
    ||12, rue du 8 Mai 1945||95700|Roissy en France||FR
BE Meir 50 bus 3, 2000 Antwerpen
    ||Meir 50 bus 3||2000|Antwerpen||BE
BE Chaussée de Mons 1151, 7100 La Louvière
    ||Chaussée de Mons 1151||7100|La Louvière||BE
NL Kerkstraat 4-II, 3151 ab Hoek van Holland
    ||Kerkstraat 4-II||3151 AB|Hoek van Holland||NL
ES Calle Mayor, 5, 3º C, 18001 Granada
    ||Calle Mayor, 5|3º C|18001|Granada|GR|ES
IT Via Roma, 10, 20121 Milano (MI) Italia
    ||Via Roma, 10||20121|Milano|MI|IT
ES Rua Augusta 20, 2.º Esq, 1100-053 Lisboa
    ||Rua Augusta 20|2.º Esq|1100-053|Lisboa||PT
""".strip().splitlines()

UNSURE = """
GB 7 Mill Lane
GB 7 Mill Lane, YO1 7HH
GB Mill Lane, York YO1 7HH
GB 7 Mill Lane, York YO1 7HH please
GB please send it to, 7 Mill Lane, York YO1 7HH
GB my new address is 7 Mill Lane, York YO1 7HH
GB 7 Mill Lane, 07700 900123, York YO1 7HH
GB 7 Mill Lane, York YO1 7HH or 9 Oak Road, Leeds LS1 4AP
GB 12 Park Road North London N8 8TE
GB 7 Mill Lane, York YO1 7HH, France
GB Hauptstraße 5, 10115 Berlin
US 1 Main St, Springfield, IL 10001
US 1 Main St, IL 62701
DE 12 rue de Rivoli, 75001 Paris
DE Ringstraße 1, 1010 Wien
DE Hauptstraße 5, 10115 Berlin bitte
DE Storgatan 1, 11122 Stockholm, Schweden
FR M. Paul Henry 6 rue Pasteur 21000 Dijon
BE Rue du 8 Mai 1945, Bruxelles
BE Damstraat 1, 1012 JL Amsterdam
""".strip().splitlines()


def split(case):
    country, text = case.split(" ", 1)
    return split_address(text.replace(";", "\r\n"), replace(OLD, country=country))


@pytest.mark.parametrize(("case", "fields"), list(zip(SPLIT[::2], SPLIT[1::2], strict=True)))
def test_an_address_is_split_and_keeps_only_the_old_name_and_phone(case, fields):
    name, *rest = fields.strip().split("|")
    assert split(case) == PostalAddress(name or OLD.name, *rest, OLD.phone)


@pytest.mark.parametrize("case", UNSURE)
def test_what_would_be_a_guess_is_not_split(case):
    assert split(case) is None


WORDS = ["7", "Mill", "Lane", "Flat", "2b", ",", "Acme Ltd", "Ben", "Weg", "Kent", "c/o", "-", "#"]


@given(st.lists(st.sampled_from(WORDS), max_size=9), st.sampled_from(["GB", "DE"]))
def test_no_word_is_dropped_or_invented(words, country):
    town = {"GB": "York YO1 7HH", "DE": "10115 Berlin"}[country]
    text = f"{' '.join(words)}, {town}"
    if address := split_address(text, PostalAddress(country=country)):
        kept = " ".join(astuple(replace(address, country="")))
        assert sorted(re.findall(r"\w+", kept)) == sorted(re.findall(r"\w+", text))


@pytest.mark.parametrize("text", ["", " ,\n", "UK", "France, UK", "7 Mill Lane " * 30])
def test_an_empty_or_endless_text_is_no_address(text):
    assert split_address(text, OLD) is None


TYPED = PostalAddress("Ada", "", "1 Main St", "", "62701", "Springfield", "IL", "US")


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({}, {}),
        ({"country": "HK", "postcode": "", "region": "Kowloon"}, {}),
        ({"country": "USA"}, {"country": "two capitals"}),
        ({"postcode": "627"}, {"postcode": "looks like 95014"}),
        ({"region": "NY"}, {"region": "The postcode is in IL"}),
        ({"line1": " ", "region": ""}, {"line1": "needs its street", "region": "needs its state"}),
        ({"name": "Ada\nBen", "line2": "x" * 256}, {"name": "one line", "line2": "up to 255"}),
    ],
)
def test_a_typed_address_is_checked_by_its_countrys_rules(change, faults):
    found = faults_of(replace(TYPED, **change))
    assert found.keys() == faults.keys()
    assert all(words in found[field] for field, words in faults.items())
