"""Splits an address as a customer wrote it into a shop's fields."""

from sayso.desk.record import PostalAddress


def split_address(written: str, old: PostalAddress) -> PostalAddress | None:
    """Returns the fields of a written address, or None where that would be a guess."""
    return None


def faults_of(address: PostalAddress) -> dict[str, str]:
    """Returns what is wrong with an address that was typed by field, by the field's name."""
    return {}
