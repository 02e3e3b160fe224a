import pytest

from sayso.gate import audit


@pytest.fixture
def card(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()
    sayso.api("agent", "latest")
    return card


def test_every_move_is_recorded_with_its_actor_and_hash(sayso, card):
    with sayso.services.database.read() as connection:
        entries = audit.history(connection, [card["id"]])

    assert [(entry.action, entry.actor) for entry in entries] == [
        ("approval.pending", "agent:bot"),
        ("approval.approved", "reviewer:owner"),
        ("approval.sending", "system:courier"),
        ("approval.sent", "system:courier"),
    ]
    assert {entry.data["hash"] for entry in entries} == {card["message_hash"]}
    assert audit.verify(sayso.services.database)[0] == 7


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("UPDATE audit SET actor = 'reviewer:sam' WHERE seq = 4", "entry 4 was changed"),
        ("UPDATE audit SET at = at + 1 WHERE seq = 2", "entry 2 was changed"),
        ("UPDATE audit SET data = '{}' WHERE seq = 7", "entry 7 was changed"),
        ("DELETE FROM audit WHERE seq = 3", "entry 3 is missing"),
        ("DELETE FROM audit WHERE seq = 7", "should not end at entry 6"),
        ("DELETE FROM audit", "should not end at entry 0"),
        ("UPDATE approvals SET status = 'approved'", "changed outside it"),
        ("UPDATE approvals SET message_hash = 'x'", "changed outside it"),
    ],
)
def test_a_rewritten_history_does_not_verify(sayso, card, statement, complaint):
    sayso.site.tamper(statement)
    with pytest.raises(audit.BrokenChain, match=complaint):
        audit.verify(sayso.services.database)
