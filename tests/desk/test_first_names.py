import pytest

from sayso.desk.first_names import first_name

GREETED = {
    "Ada Example": "Ada",
    "ADA EXAMPLE": "Ada",
    "jean-luc morel": "Jean-Luc",
    "DeShawn Carter": "DeShawn",
    "Prof. Dr. med. Jürgen Voß": "Jürgen",
    "Example, Ada": "Ada",
    "van der Berg, Jan": "Jan",
    "Ada Example, PhD": "Ada",
    "DUPONT Marie": "Marie",
    "María José García López": "María José",
    "Ada Example (work)": "Ada",
    "Mrs Example": "Mrs Example",
    "Nguyen Van An": "Nguyen Van An",
    "山田 太郎": "山田 太郎",
    "Ольга Иванова": "Ольга",
}
NOT_GREETED = (
    *("", "-", "A. Example", "JP Morel", "J.-P. Morel", "Example, A.", "De Vries", "Dr."),
    *("Kiln Works Ltd.", "Müller GmbH", "Anna & Tom Weiß", "Familie Weiß", "ada@example.com"),
)


@pytest.mark.parametrize("name", [*GREETED, *NOT_GREETED])
def test_only_a_persons_given_name_is_used(name):
    assert first_name(name) == GREETED.get(name, "")
