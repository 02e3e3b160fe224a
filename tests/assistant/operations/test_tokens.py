"""Tokens that an agent makes and rotates."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from structlog.testing import capture_logs

from sayso.assistant.operations import MOST_ACTIVE
from sayso.gate.tokens import id_of
from tests.assistant.operations.calls import call, refusal, result, stored, works
from tests.support.api import Api
from tests.support.databases import both_databases


def for_an_hour(sayso, holder):
    return Api(sayso.client, sayso.services.issue_token("agent", holder, timedelta(hours=1)))


def test_a_new_token_is_for_the_same_agent_and_person_and_ends_no_later(sayso):
    agent = for_an_hour(sayso, "inbox:owner")
    long, short = (result(agent, "create_token", lifetime_minutes=each) for each in (600, 5))

    token, own = (
        sayso.services.identify(each, ["agent"]) for each in (long["secret"], agent.token)
    )
    assert (token.id, token.holder, token.expires_at) == (long["id"], own.holder, own.expires_at)
    sayso.clock.advance(minutes=5)
    assert (works(sayso, long["secret"]), works(sayso, short["secret"])) == (True, False)


def test_rotation_ends_the_old_token_and_no_value_is_stored_or_logged(sayso):
    agent = sayso.api("agent", "inbox")
    with capture_logs() as logs:
        old = result(agent, "create_token")
        new = result(agent, "rotate_token", token_id=old["id"])

    assert (works(sayso, old["secret"]), works(sayso, new["secret"])) == (False, True)
    assert (new["replaces"], new["expires_at"]) == (old["id"], old["expires_at"])
    kept = stored(sayso) + str(logs)
    assert new["id"] in kept
    assert [each for each in (old, new) if each["secret"][-48:] in kept] == []


def test_no_other_holders_token_and_no_longer_lived_one_is_rotated(sayso):
    agent, lasting = for_an_hour(sayso, "inbox:owner"), sayso.api("agent", "inbox:owner")
    others = [sayso.api("agent", holder) for holder in ("inbox", "inbox:sam", "shop:owner")]

    for other in (*others, sayso.owner):
        assert call(lasting, "rotate_token", token_id=id_of(other.token)).status_code == 404
    assert refusal(agent, "rotate_token", token_id=id_of(lasting.token)) == (403, "wider_token")
    assert all(works(sayso, each.token) for each in (*others, lasting, sayso.owner))


def test_the_token_of_a_built_in_agent_is_not_rotated(sayso):
    agent, keys = sayso.api("agent", "inbox"), sayso.services.keys
    keys.write(keys.token_file_of("inbox"), agent.token)
    assert refusal(agent, "rotate_token", token_id=id_of(agent.token)) == (409, "built_in")


@both_databases
def test_racing_calls_neither_pass_the_cap_nor_rotate_one_token_twice(sayso):
    agent = sayso.api("agent", "inbox")

    def successes(times, name, **arguments):
        with ThreadPoolExecutor(4) as pool:
            responses = pool.map(lambda _: call(agent, name, **arguments), range(times))
        return [each.json() for each in responses if each.status_code == 200]

    made = successes(MOST_ACTIVE + 2, "create_token", lifetime_minutes=10)
    assert len(made) == MOST_ACTIVE - 1
    assert len(successes(4, "rotate_token", token_id=made[0]["id"])) == 1
    assert refusal(agent, "create_token") == (409, "too_many_tokens")
    sayso.clock.advance(minutes=10)
    assert works(sayso, result(agent, "create_token")["secret"])
