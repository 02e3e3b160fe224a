"""Sorts the lines above an address's town into its name, company, street and the rest."""

import re
from dataclasses import replace

from sayso.desk.postal_countries import name_key
from sayso.desk.record import PostalAddress

_MAX_WORDS = 10  # Of one line.


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


ENGLISH_STREET = _any_of(
    "street st road rd avenue ave lane ln drive dr close way place pl terrace crescent cres "
    "boulevard blvd square sq gardens parade highway hwy parkway pkwy circle quay row mews court ct"
)
FLAT = _any_of(
    "flat apt apartment unit suite ste floor level room building block appt app appartement "
    "bat batiment etage escalier wohnung whg stock og top stiege bus boite bte piso planta puerta "
    "portal escalera bajo atico scala interno int piano andar"
)

# These are matched against a line's `name_key`.
_STREETS = {
    "en": rf" {ENGLISH_STREET}\b",  # A first "Dr" or "St" is part of a name.
    "de": _any_of("strasse str weg platz gasse allee ring damm ufer") + r"\b",
    "nl": _any_of("straat laan weg plein gracht kade dijk singel dreef markt") + r"\b",
    "fr": r"\b"
    + _any_of("rue avenue av boulevard bd chemin allee impasse place route quai cours chaussee")
    + r"\b",
    "es": r"\b"
    + _any_of("calle c carrer avenida avinguda avda av plaza placa paseo passeig camino via rua")
    + r"\b",
    "it": r"\b" + _any_of("via viale piazza piazzale corso vicolo largo strada") + r"\b",
    "pt": r"\b" + _any_of("rua avenida av travessa praca largo estrada alameda") + r"\b",
}
_IN_A_BUILDING = re.compile(
    rf"\b{FLAT}(?:\b|\d)|^(?:c o|co|care of|attn|fao|z ?hd|bei|chez|tav|presso)\b"
    r"|^(?:hinterhaus|vorderhaus|eg|r c)\b"
)
_BUILDING = re.compile(
    r"^the\b|\b"
    + _any_of(
        "house cottage farm lodge hall court barn mansions tower buildings? estate park centre "
        "view villa haus residence immeuble lieu edificio urbanizacion palazzo quinta"
    )
    + r"\b"
)
_COMPANY = re.compile(
    r"\b"
    + _any_of(
        "ltd limited plc llp llc inc corp co company gmbh ag kg ug ohg gbr sa sas sarl eurl bv nv "
        "vof bvba sprl srl spa snc sl slu lda"
    )
    + r"$|^firma\b"
)
_PO_BOX = re.compile(r"(?:g?po box|p o box|postfach|postbus|bp|apartado|casella postale) \d")
_HOUSE_NUMBER = re.compile(r"(?i)(?:n[.º°or]* ?)?\d+ ?(?:[a-z]|bis|ter)?(?:[/-]\w+)*|s/n")
_HAS_NUMBER = re.compile(r"(?i)\d|\bs/n\b")
_FLOOR = re.compile(r"\d+\.? ?[ºª°]")
_NAME = re.compile(r"[^\W\d][^\d ]*(?: [^\d ]+){1,4}")


def street_languages(line: str) -> set[str]:
    """Returns the languages in which the line has a word for a street."""
    key = name_key(line)
    return {language for language, word in _STREETS.items() if re.search(word, key)}


def sort_lines(lines: list[str], old: PostalAddress, *, is_english: bool) -> PostalAddress | None:
    """Returns the name, company and two lines. None unless just one line is the street."""
    lines = _with_numbers_joined(_with_name_apart(lines, old.name))
    at = _street_among(lines, is_english)
    if at is None or any(len(line.split()) > _MAX_WORDS for line in lines):
        return None
    above, street, below = lines[:at], lines[at], lines[at + 1 :]
    if not _HAS_NUMBER.search(street):  # A house with a name.
        street = f"{above.pop()}, {street}"
    elif (is_english or _has_number_first(street)) and not _starts_as_a_street(street):
        return None
    address = PostalAddress(name=old.name, line1=street, phone=old.phone)
    if above and _is_a_name(above[0], old.name):
        address = replace(address, name=above.pop(0))
    elif len(above) > 1 and _is_a_company(above[0]) and _is_a_name(above[1], old.name):
        address = replace(address, name=above.pop(1))
    if company := next(filter(_is_a_company, above), ""):
        above.remove(company)
    if any(_is_a_remark(line, street) for line in (*above, *below)):
        return None
    return replace(address, company=company, line2=", ".join((*above, *below)))


def _with_name_apart(lines: list[str], name: str) -> list[str]:
    if name and lines and lines[0].casefold().startswith(f"{name.casefold()} "):
        written, rest = lines[0][: len(name)], lines[0][len(name) :].strip()
        if _HAS_NUMBER.search(rest):
            return [written, rest, *lines[1:]]
    return lines


def _with_numbers_joined(lines: list[str]) -> list[str]:
    """Undoes the split at the comma in "Via Roma, 10" and "12, rue Victor Hugo"."""
    joined = lines[:1]
    for line in lines[1:]:
        last = joined[-1]
        has_number = last[0].isdigit() or _HOUSE_NUMBER.fullmatch(last.split()[-1])
        ends_street = _HOUSE_NUMBER.fullmatch(line) and _names_a_street(last) and not has_number
        starts_street = _HOUSE_NUMBER.fullmatch(last) and _names_a_street(line)
        if ends_street or starts_street:
            joined[-1] = f"{last}, {line}"
        else:
            joined.append(line)
    return joined


def _street_among(lines: list[str], is_english: bool) -> int | None:
    named = [at for at, line in enumerate(lines) if _names_a_street(line)]
    numbered = [
        at
        for at, line in enumerate(lines)
        if _HAS_NUMBER.search(line) and (at in named or _may_be_a_street(line))
    ]
    found = [at for at in numbered if at in named] or numbered
    if not found and is_english:
        found = [at for at in named if at and _BUILDING.search(name_key(lines[at - 1]))]
    return found[0] if len(found) == 1 else None


def _may_be_a_street(line: str) -> bool:
    """Whether it has a real word before any flat, as in "Meir 50 bus 3"."""
    before_flat = _IN_A_BUILDING.split(name_key(line))[0]
    if before_flat != name_key(line):
        return bool(re.match(r"\D{3,} \d", before_flat))
    return bool(re.search(r"[^\W\d]{3}", line)) and not _is_in_a_building(line)


def _names_a_street(line: str) -> bool:
    """Whether it has a word for a street, which the C of "Flat C" or "3º C" is not."""
    return bool(street_languages(re.sub(r"(?i)\bc(?:/o\b|$)", "", line))) and not _FLOOR.match(line)


def _has_number_first(line: str) -> bool:
    return _names_a_street(line) and not _names_a_street(re.split(r"\d", line)[0])


def _starts_as_a_street(line: str) -> bool:
    """Whether nothing but a flat or a building stands before the number."""
    before = name_key(re.split(r"\d", line)[0])
    return (
        before in ("", "no")
        or _is_in_a_building(before)
        or bool(_BUILDING.search(before) or _PO_BOX.match(name_key(line)))
    )


def _is_in_a_building(line: str) -> bool:
    return bool(_IN_A_BUILDING.search(name_key(line)) or _FLOOR.match(line) or line[:1] == "#")


def _is_a_company(line: str) -> bool:
    return bool(_COMPANY.search(name_key(line))) and not _is_in_a_building(line)


def _is_a_name(line: str, known: str) -> bool:
    if name_key(line) == name_key(known):
        return True
    if _is_a_company(line) or _is_in_a_building(line) or _BUILDING.search(name_key(line)):
        return False
    is_capitalised = line[0].isupper() and line.split()[-1][0].isupper()
    return is_capitalised and bool(_NAME.fullmatch(line)) and not street_languages(line)


def _is_a_remark(line: str, street: str) -> bool:
    """Whether it reads like "please send it to", which belongs on no label."""
    if _is_in_a_building(line) or _HAS_NUMBER.search(line):
        return False
    words = line.split()
    return len(words) > 2 if street.islower() else words[-1].islower()
