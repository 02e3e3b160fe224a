"""Live settings: what may be stored, by whom, and what counts of it."""

from sayso.gate.actor import Actor
from sayso.inbox.settings import RESET

OWNER = Actor("reviewer", "owner")
RETURN = ("desks", "main", "playbooks", "return")


def test_a_saved_value_stands_in_place_of_the_files_until_it_is_reset(sayso):
    settings = sayso.services.settings

    settings.save(
        OWNER,
        0,
        {
            RETURN: {"within_days": "30"},
            ("digest", "at"): "09:00",
            ("desks", "main", "phrases", "en", "letter.greeting"): "Hi {name},",
        },
    )

    assert settings.read(RETURN).value["within_days"] == 30
    assert "return" in sayso.services.desks["support"].playbooks.enabled

    settings.save(OWNER, settings.current.version, {RETURN: RESET})

    assert not settings.read(RETURN).is_changed
    assert "return" not in sayso.services.desks["support"].playbooks.enabled
