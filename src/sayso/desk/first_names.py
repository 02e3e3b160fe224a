"""Tells how to greet someone, from their name as a record or a mail spells it."""

import re

from sayso.desk.words import JOINING, TITLE
from sayso.mail.phrases import word_set
from sayso.text import unaccented

_LONGEST_NAME = 100
_TITLES = TITLE | word_set("""
    sir dame lady lord rev fr hr ing dipl dipl-ing mag med ir drs mw dra dona dottssa sigra
    avv eng md mohd
""")
_AFTER_A_NAME = word_set("jr sr ii iii iv phd md mba esq msc bsc obe mbe")
# A name with one of these is that of a firm, a household or nobody.
_NO_PERSON = word_set("""
    ltd limited llc llp inc corp corporation plc co company gmbh mbh ag kg ug ohg gbr ev sa sas sarl
    eurl sl slu srl spa snc lda ltda bv nv vof pty group holding holdings partners associates
    services solutions systems consulting trading studio studios shop store hotel cafe restaurant
    bakery school university college clinic office council church club foundation trust design
    team support sales info admin accounts purchasing department firma praxis verein buro schule
    backerei metzgerei apotheke boulangerie pharmacie panaderia farmacia padaria bakkerij
    einkauf buchhaltung societe cabinet boutique mairie empresa tienda societa ditta loja stichting
    winkel the family familie famille familia famiglia fam guest customer gast kunde client cliente
    klant unknown none null test and und et
""")
# Family names that stand first in their own countries. Which word is the given name is not sure.
_FAMILY_FIRST = word_set("""
    nguyen tran pham huynh wang zhang liu chen yang huang zhao wu zhou xu li choi sato suzuki
    tanaka takahashi watanabe yamamoto nagy kovacs szabo toth
""")
_DOUBLE_NAME = re.compile(
    r"(?:maria|ana|jose|juan|joao) (?:jose|maria|luis|luisa|carlos|manuel|antonio|paula|joao|pedro)"
)


def first_name(name: str) -> str:
    """The name to put after "Hello". Empty for a firm, or where only initials are known."""
    if len(name) > _LONGEST_NAME or re.search(r"[\d@&+/_{}<>|:]", name):
        return ""
    name = re.sub(r'\(.*?\)|".*?"', " ", name)
    if not _NO_PERSON.isdisjoint(map(_plain, name.replace(",", " ").split())):
        return ""
    parts = [part.split() for part in name.split(",") if _plain(part) not in {"", *_AFTER_A_NAME}]
    if len(parts) not in (1, 2):
        return ""
    words = [word for part in reversed(parts) for word in part]  # "Example, Ada"
    names = [word for word in words if _plain(word) not in _TITLES]
    if len(names) == 1 and len(words) > 1:
        return _cased(words)  # "Mrs Example"
    return _cased(_given(names)) if names else ""


def _given(names: list[str]) -> list[str]:
    first = names[0]
    if _is_initials(first) or _plain(first) in JOINING:
        return []
    if _plain(first) in _FAMILY_FIRST or first.upper() == first.lower():  # A script with no case.
        return names
    if first.isupper() and (given := [each for each in names if not each.isupper()]):
        return _given(given)  # "DUPONT Marie"
    is_double = len(names) > 2 and _DOUBLE_NAME.fullmatch(unaccented(" ".join(names[:2])))
    return names[: 2 if is_double else 1]


def _is_initials(word: str) -> bool:
    if word.upper() == word.lower():
        return not any(map(str.isalpha, word))
    has_no_vowel = not re.search("[aeiouy]", _plain(word)) and word.isascii()
    return "." in word or has_no_vowel or all(len(each) == 1 for each in word.split("-"))


def _cased(words: list[str]) -> str:
    return " ".join(each.title() if each.isupper() or each.islower() else each for each in words)


def _plain(word: str) -> str:
    return unaccented(word).replace(".", "")
