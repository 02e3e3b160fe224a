import pytest

from tests.mail.samples import mail, read


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("De vacaciones: 1042", "Estoy de vacaciones hasta el 12. Mejor después, gracias."),
        ("Abwesend: 1042", "Bin bis 12.1. im Urlaub. Neu: Packstation 112"),
        ("Out of office: 1042", "I'm away. You can reach me at Rose Cottage, Bath BA1 2AB."),
    ],
)
def test_a_place_or_a_wish_in_few_words_is_a_persons(subject, body):
    assert read(mail(body, Subject=subject, In_Reply_To="<a@b>")).robot is None
