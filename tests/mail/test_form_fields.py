import pytest

from tests.mail.samples import SHOP, mail, read


@pytest.mark.parametrize("sender", ["noreply@shop.example", "web@shop.example"])
@pytest.mark.parametrize(
    "body",
    [
        "Name: Jo\nTelefon: 0171 223344\nWunschzeit: vormittags",
        "Naam: Piet\nE-mailadres: piet@home.example\nAantal: 200 mokken",
        "Ada\nada@home.example\nDo these go in the dishwasher?",
    ],
)
def test_a_form_is_known_without_a_field_called_message(sender, body):
    result = read(mail(body, From=sender, Subject="Website"), own_addresses=frozenset({SHOP}))
    assert result.is_form
