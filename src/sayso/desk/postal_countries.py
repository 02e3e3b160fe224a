"""What a country's addresses need, from Google's address data, and what people call it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from babel import Locale
from i18naddress import load_validation_data

from sayso.text import unaccented

# The countries whose written addresses can be split, with the languages of their streets.
STREET_LANGUAGES = {
    **dict.fromkeys(("GB", "IE", "US", "CA", "AU"), ("en",)),
    "DE": ("de",),
    "AT": ("de",),
    "CH": ("de", "fr", "it"),
    "FR": ("fr",),
    "BE": ("nl", "fr", "de"),
    "NL": ("nl",),
    "ES": ("es",),
    "IT": ("it",),
    "PT": ("pt",),
}
_EVERYDAY_NAMES = {
    "GB": ("UK", "GB", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland"),
    "IE": ("Éire", "Republic of Ireland"),
    "US": ("US", "USA", "United States of America"),
    "NL": ("Holland", "The Netherlands"),
}
# Google's pattern takes any seven letters, and so would take "Kildare".
_EIRCODE = r"[AC-FHKNPRTV-Y]\d[\dW] ?[\dAC-FHKNPRTV-Y]{4}"
_FIELDS = {"A": "line1", "C": "city", "S": "region", "Z": "postcode"}


@dataclass(frozen=True)
class Country:
    code: str
    required: tuple[str, ...]  # Fields of a `PostalAddress`.
    postcode: str  # A pattern. Empty where there are no postcodes.
    postcode_example: str
    regions: Mapping[str, str]  # Codes, by the `name_key` of each name and code.
    region_postcodes: Mapping[str, str]  # Patterns of how they start, by the region's code.

    def region_named(self, name: str) -> str | None:
        return self.regions.get(name_key(name))

    def regions_with(self, postcode: str) -> list[str]:
        return [code for code, start in self.region_postcodes.items() if re.match(start, postcode)]


def name_key(name: str) -> str:
    """Returns a name without what people vary: case, accents, dots and hyphens."""
    return " ".join(re.findall(r"\w+", unaccented(name).replace(".", "")))


@cache
def country_of(code: str) -> Country | None:
    """Returns the country with this ISO code in capitals, if there is one."""
    if code not in _names_by_code("en"):
        return None
    try:
        data = load_validation_data(code)
    except ValueError:
        return None
    rules = load_validation_data("ZZ")["ZZ"] | data[code]
    regions: dict[str, str] = {}
    starts = {}
    for path, region in data.items():
        if path.count("/") == 1:
            # Shops know a region by its ISO code, which Google's key often is.
            iso = region.get("isoid", region["key"])
            names = (iso, region["key"], region.get("name", iso), region.get("lname", iso))
            regions |= dict.fromkeys(map(name_key, names), iso)
            if "zip" in region:
                starts[iso] = region["zip"]
    return Country(
        code=code,
        required=tuple(field for letter, field in _FIELDS.items() if letter in rules["require"]),
        postcode=_EIRCODE if code == "IE" else rules.get("zip", ""),
        postcode_example=rules.get("zipex", "").partition(",")[0],
        regions=regions,
        region_postcodes=starts,
    )


def country_named(name: str) -> str | None:
    """Returns the ISO code of a country that is named in one of the streets' languages."""
    return _codes_by_name().get(name_key(name))


@cache
def _codes_by_name() -> dict[str, str]:
    languages = sorted(set[str]().union(*STREET_LANGUAGES.values()))
    official = {name: code for each in languages for code, name in _names_by_code(each).items()}
    everyday = {name: code for code, names in _EVERYDAY_NAMES.items() for name in names}
    # Granada is a city of Spain before it is the Spanish for Grenada.
    return {name_key(n): code for n, code in (official | everyday).items() if n != "Granada"}


@cache
def _names_by_code(language: str) -> dict[str, str]:
    territories = Locale(language).territories
    return {code: name for code, name in territories.items() if code.isalpha() and code != "ZZ"}
