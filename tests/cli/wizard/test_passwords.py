"""A database's address that is given in the wrong place is never printed with its password."""

import pytest

from tests.cli.wizard.newcomer import UNTESTED
from tests.support.commands import sayso_command
from tests.support.mail_servers import PASSWORD

ADDRESSES = [
    "postgresql://shop:Tr0ub4dor@db.shop.example:5432/orders",
    "mysql+pymysql://shop:p@ss/w ord#Tr0ub4dor@db.shop.example/orders",
    "jdbc:postgresql://db.shop.example/orders?user=shop&password=Tr0ub4dor",
    "shop:Tr0ub4dor@db.shop.example/orders",
    "Server=db.shop.example;Uid=shop;Pwd=Tr0ub4dor",
    "https://Tr0ub4dor@api.shop.example/orders",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_script_is_told_that_records_must_be_a_file(newcomer, address):
    result = newcomer.scripts(*UNTESTED, "--records", address)
    assert (result.status, "file" in result.said) == (2, True)
    assert "Tr0ub4dor" not in result.out + result.err


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_person_is_not_offered_the_address_as_the_next_default(newcomer, address):
    flags = (*UNTESTED, "--records", address)
    result = newcomer.types(PASSWORD, newcomer.has(), *[""] * 5, flags=flags)
    assert (result.status, "Tr0ub4dor" in result.out + result.err) == (0, False)


def test_doctor_does_not_take_half_a_password_for_the_databases_host(newcomer):
    address = "postgresql://shop:p@Tr0ub4dor@127.0.0.1/sayso"
    newcomer.config_file.write_text(f"reviewers: {{owner: {{}}}}\ndatabase: {address}\n")
    result = sayso_command(newcomer, "doctor")
    assert "%40" in result.out + result.err
    assert "Tr0ub4dor" not in result.out + result.err
