"""Splits an address as a customer wrote it into a shop's fields, and checks a typed one.

It is read from its end: the country, the postcode with the town, and then the lines above.
Every word is kept. Only a country and a region become codes.
"""

import re
import unicodedata
from dataclasses import asdict, replace

from sayso.desk.postal_countries import (
    STREET_LANGUAGES,
    Country,
    country_named,
    country_of,
    name_key,
)
from sayso.desk.postal_lines import ENGLISH_STREET, FLAT, sort_lines, street_languages
from sayso.desk.record import PostalAddress

MAX_WRITTEN = 300
MAX_FIELD = 255  # As in Shopify.

# A postcode of these, with its state if it has one, is like that of no other country here.
_TOLD_BY_POSTCODE = ("GB", "IE", "US", "CA", "AU", "NL", "PT")
_PREFIXES = {"D": "DE", "A": "AT", "F": "FR", "B": "BE", "E": "ES", "I": "IT", "P": "PT"}
_PREFIX = re.compile(r"(?<![^\s,])([DAFBEIP]|DE|AT|CH|FR|BE|NL|ES|IT|PT)-(?=\d{4})")
_NO_ADDRESS = re.compile(r"[:?!@<>]|\d{7}|\+\d|\b0\d+[ /-]\d{3,}[ -]?\d{3}")  # Or a phone number.
_LONGEST_NAME = 4  # In words, of a country or a region.
_JOINING_WORDS = ("en", "de", "van", "in", "of", "new", "south")  # As in Hoek van Holland.
_TOWN = re.compile(r"(?i)[^\d,]{2,}(?:, [^\d,]+)?|dublin \d\d?w?|[^\d,]+ cedex \d\d?")
_COUNTY = re.compile(
    r"(?:\w+ )?(?:\w+shire|sussex|midlands|glamorgan|\w*lothian)|(?:co|county) \w+|greater \w+"
    r"|kent|surrey|essex|devon|cornwall|dorset|somerset|norfolk|suffolk|cumbria|northumberland"
    r"|merseyside|middlesex|rutland|fife|powys|gwynedd|herts|hants|bucks|berks|lancs"
    r"|tyne (?:and )?wear"
)
_STREET_THEN_TOWN = re.compile(
    rf"(?i)(.*?\d\S* .+? {ENGLISH_STREET}\.?(?: [NS][EW])?(?: (?:{FLAT}\.? #?|#)\w+)?) (\D+)"
)
_MAY_BE_STREET = re.compile(rf"(?i)(?:north|south|east|west|[nsew]|{ENGLISH_STREET})\b")
_LABELS = {"line1": "street", "city": "town", "region": "state or province", "postcode": "postcode"}


def split_address(written: str, old: PostalAddress) -> PostalAddress | None:
    """Returns the fields of a written address, or None where that would be a guess.

    The old address gives the phone, and the name and the country unless others are written.
    """
    if len(written) > MAX_WRITTEN or _NO_ADDRESS.search(written):
        return None
    lines, named = _without_country(_lines(unicodedata.normalize("NFC", written)))
    if named:
        return _split_as(named.pop(), lines, old) if len(named) == 1 else None
    abroad = (_split_as(each, lines, old) for each in _TOLD_BY_POSTCODE if each != old.country)
    readings = [each for each in abroad if each and _tells_its_country(each, lines)]
    if (at_home := _split_as(old.country, lines, old)) and not _has_foreign_street(at_home):
        readings.append(at_home)
    return readings[0] if len(readings) == 1 else None


def faults_of(address: PostalAddress) -> dict[str, str]:
    """Returns what is wrong with an address in any country, by the name of the field."""
    values = asdict(address)
    faults = {
        field: f"Write one line of up to {MAX_FIELD} characters."
        for field, value in values.items()
        if len(value) > MAX_FIELD or any(unicodedata.category(each) == "Cc" for each in value)
    }
    if not (country := country_of(address.country)):
        return faults | {"country": "Write the country's code in two capitals, such as GB or DE."}
    for field in country.required:
        # Shops that take no province for Spain or Italy deliver there all the same.
        if not values[field].strip() and (field != "region" or country.code not in ("ES", "IT")):
            faults[field] = f"An address in this country needs its {_LABELS[field]}."
    return _postcode_faults(address, country) | faults


def _postcode_faults(address: PostalAddress, country: Country) -> dict[str, str]:
    postcode = address.postcode.strip().upper()
    if postcode and country.postcode and not re.fullmatch(country.postcode, postcode):
        return {"postcode": f"A postcode in this country looks like {country.postcode_example}."}
    if not (address.region and "region" in country.required and country.region_postcodes):
        return {}
    region, fitting = country.region_named(address.region), country.regions_with(postcode)
    if region is None or (fitting and region in country.region_postcodes.keys() - fitting):
        hint = f" The postcode is in {' or '.join(fitting)}." if fitting else ""
        return {"region": f"Write the code of this postcode's state or province.{hint}"}
    return {}


def _lines(text: str) -> list[str]:
    lines = (" ".join(each.split()).strip("-–| ") for each in re.split(r"[,;\r\n]", text))
    return [line for line in lines if name_key(line)]


def _cut_ending(line: str, words: int) -> tuple[str, str]:
    split = line.split()
    return " ".join(split[:-words]), " ".join(split[-words:])


def _without_country(lines: list[str]) -> tuple[list[str], set[str]]:
    """Takes off each mention of a country: at the end, before the postcode, or as in D-10115."""
    text = ", ".join(lines)
    named = {_PREFIXES.get(each, each) for each in _PREFIX.findall(text)}
    lines = _lines(_PREFIX.sub("", text))
    for words in range(_LONGEST_NAME, 0, -1) if lines else ():
        rest, ending = _cut_ending(lines[-1], words)
        if (code := country_named(ending)) and _cut_ending(rest, 1)[
            1
        ].lower() not in _JOINING_WORDS:
            named.add(code)
            lines = _lines(", ".join([*lines[:-1], rest]))
            break
    for line in lines[-2:]:
        if (code := country_named(line)) and code in STREET_LANGUAGES:
            named.add(code)
            lines.remove(line)
    return lines, named


def _split_as(code: str, lines: list[str], old: PostalAddress) -> PostalAddress | None:
    if code not in STREET_LANGUAGES or not (country := country_of(code)):
        return None
    is_english = "en" in STREET_LANGUAGES[code]
    found = (_town_then_postcode if is_english else _postcode_then_town)(", ".join(lines), country)
    if found is None:
        return None
    above, place = found
    if not (_is_a_town(place.city) and (address := sort_lines(above, old, is_english=is_english))):
        return None
    region, postcode = place.region, place.postcode.upper()
    town = re.sub(r"(?<=\w{4})\.$", "", place.city)  # A full stop, but not that of "a.d.R."
    if not region and "region" in country.required:
        if len(fitting := country.regions_with(postcode)) != 1:
            return None
        region = fitting[0]
    address = replace(address, postcode=postcode, city=town, region=region, country=code)
    return None if faults_of(address) else address


def _town_then_postcode(text: str, country: Country) -> tuple[list[str], PostalAddress] | None:
    """Reads "Leeds LS1 4AP" or "Austin, TX 78701", and returns the lines above it too."""
    found = re.search(rf"(?i)(?<=[ ,])(?:{country.postcode})(?=\.?$)", text)
    lines = _lines(text[: found.start()] if found else text)
    if not lines:
        return None
    lines, region = _without_region(lines, country)
    if not (found or (country.code == "IE" and (region or _is_dublin(lines[-1])))):
        return None  # Many in Ireland still write no Eircode.
    *above, town = lines
    if country.code == "GB" and len(above) > 1 and _COUNTY.fullmatch(name_key(town)):
        town = f"{above.pop()}, {town}"  # A shop has no field for it.
    elif (run_on := _STREET_THEN_TOWN.fullmatch(town)) and not _MAY_BE_STREET.match(run_on[2]):
        above, town = [*above, run_on[1]], run_on[2]
    if country.code == "IE" and not region:  # Cork is in Co. Cork, and Dublin 2 in Co. Dublin.
        region = country.region_named(f"Co. {town.rstrip(' 0123456789')}") or ""
    return above, PostalAddress(postcode=found[0] if found else "", city=town, region=region)


def _without_region(lines: list[str], country: Country) -> tuple[list[str], str]:
    *above, last = lines
    for words in range(_LONGEST_NAME, 0, -1):
        rest, ending = _cut_ending(last, words)
        if country.code == "IE" and " " not in ending:
            break  # People write "Co. Cork" or "County Cork", and never its code.
        if region := country.region_named(re.sub(r"(?i)^county ", "Co. ", ending)):
            if rest:
                return [*above, rest], region
            # Alone under the street, "New York" is the town too.
            is_town = len(ending) > 3 and above and not _is_a_town(above[-1])
            return (lines if is_town and country.code != "IE" else above) or lines, region
    return lines, ""


def _postcode_then_town(text: str, country: Country) -> tuple[list[str], PostalAddress] | None:
    """Reads "10115 Berlin" or "20121 Milano (MI)", and returns the lines above it too."""
    postcode = f"(?:{country.postcode})"
    # A number that ends its line is the house's, unless it is the whole line.
    found = re.fullmatch(rf"(?i)(.+) ({postcode}(?= )|(?<=, ){postcode}(?=,)),? (\D.*?)\.?", text)
    if found is None:
        return None
    town, region = found[3], ""
    ending = re.fullmatch(r"(.+?)(?:,? \((.+)\)|, (.+)| ([A-Z]{2}))", town)
    if ending and "region" in country.required:
        region = country.region_named(ending[2] or ending[3] or ending[4]) or ""
        town = ending[1] if region else town
    if "," in town:
        return None
    return _lines(found[1]), PostalAddress(postcode=found[2], city=town, region=region)


def _is_dublin(line: str) -> bool:
    return name_key(line).partition(" ")[0] == "dublin"


def _is_a_town(text: str) -> bool:
    words = text.split()
    has_remark = (
        len(words) > 1 and text[0].isupper() and words[-1].isalpha() and words[-1].islower()
    )
    is_street = re.search(rf"(?i) {ENGLISH_STREET}\.?$|^{FLAT} \w$", text)
    return bool(_TOWN.fullmatch(text)) and not (has_remark or is_street)


def _tells_its_country(address: PostalAddress, lines: list[str]) -> bool:
    """Whether its postcode is written as only that country's are, and its state if it has one.

    Capitals tell the Dutch "1012 LA" from the Belgian "7100 La Louvière".
    """
    text, country = ", ".join(lines), country_of(address.country)
    if country and address.country in ("US", "AU"):
        above = _lines(text.rpartition(address.postcode)[0])
        return bool(_without_region(above, country)[1])
    return bool(address.postcode) and address.postcode in text


def _has_foreign_street(address: PostalAddress) -> bool:
    """Whether the street speaks against the country, as "rue" does against Germany."""
    spoken, found = STREET_LANGUAGES[address.country], street_languages(address.line1)
    return "en" not in spoken and bool(found) and found.isdisjoint(spoken)
