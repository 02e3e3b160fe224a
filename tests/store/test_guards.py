"""What the database refuses by itself, whatever the code above it does."""

import itertools

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from sayso.gate import audit
from sayso.gate.status import MOVES, Status

ERASE = (
    "UPDATE approvals SET recipient_id = '', recipient_label = '', subject = '', "
    "message_text = :text, attachments = '[]', details = '{}', conditions = '{}', erased_at = 1"
)


def is_refused(sayso, statement, **parameters):
    try:
        with sayso.services.database.write() as transaction:
            assert transaction.connection.execute(text(statement), parameters).rowcount
    except IntegrityError:
        return True
    return False


def test_a_draft_cannot_be_changed(sayso):
    sayso.bot.draft()
    columns = "channel account recipient_id subject message_text attachments details conditions"
    for column in (*columns.split(), "message_hash", "id", "created_by"):
        assert is_refused(sayso, f"UPDATE approvals SET {column} = 'x'"), column
    assert is_refused(sayso, "UPDATE approvals SET expires_at = expires_at + 1")


def test_exactly_the_documented_moves_are_allowed(sayso):
    sayso.bot.draft()
    for old, new in itertools.permutations(Status, 2):
        sayso.site.tamper("UPDATE approvals SET status = :old", old=old.value)
        refused = is_refused(sayso, "UPDATE approvals SET status = :new", new=new.value)
        assert refused == (new not in MOVES.get(old, ())), (old, new)


def test_a_draft_can_be_erased_only_once_it_is_final_and_only_to_nothing(sayso):
    card = sayso.bot.draft()
    assert is_refused(sayso, ERASE, text="")
    sayso.owner.decide("reject", card)

    assert is_refused(sayso, ERASE, text="Something else")
    assert not is_refused(sayso, ERASE, text="")
    assert audit.verify(sayso.services.database)


@pytest.mark.parametrize("statement", ["UPDATE audit SET actor = 'x'", "DELETE FROM audit"])
def test_the_audit_log_is_append_only(sayso, statement):
    assert is_refused(sayso, statement)
