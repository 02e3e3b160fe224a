import json
import threading
from base64 import b64encode

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from structlog.testing import capture_logs

from sayso.config import load_config, variables_of
from sayso.config.server import WebhookSettings
from sayso.errors import ConfigError
from sayso.loops import Loops
from sayso.processes.server.jobs.webhooks import PAUSES
from sayso.roles import Role
from tests.docs.pages import blocks_of
from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.receiver import HANG_UP
from tests.support.waiting import eventually

SECRET = "whsec_" + b64encode(b"a secret of thirty-two bytes, ok").decode()
OTHER_SECRET = "whsec_" + b64encode(b"another secret, of 27 bytes").decode()


def target(url, **keys):
    return {"targets": {"crm": {"url": url, "secret": SECRET} | keys}}


def prefix(url, **keys):
    return {"callbacks": {"n8n": {"prefix": url, "secret": SECRET} | keys}}


def webhook_jobs(sayso):
    return [job for name, job in sayso.server_jobs.items() if name.startswith("webhooks")]


def deliver(sayso):
    for job in webhook_jobs(sayso):
        while job.step():
            pass


def verified_as_the_manual_shows(post):
    (example,) = (each.text for each in blocks_of("webhooks.md") if each.language == "python")
    names = {"secret": SECRET, "body": post.body, "headers": post.headers}
    exec(example, names)
    return names["event"]


def test_a_target_hears_of_each_change_once_and_can_verify_it(sayso, receiver):
    sayso.restart(webhooks=target(f"{receiver.url}/in?from=sayso"))
    card = sayso.bot.draft()
    sayso.owner.approve(card)
    sayso.run_until_idle()
    deliver(sayso)
    deliver(sayso)

    events = [verified_as_the_manual_shows(post) for post in receiver.posts]
    assert [each["type"] for each in events] == [
        f"approval.{status}" for status in ("pending", "approved", "sending", "sent")
    ]
    assert {each["data"]["id"] for each in events} == {card["id"]}
    assert len({post.headers["webhook-id"] for post in receiver.posts}) == 4
    assert card["message_text"] not in json.dumps(events)
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER_SECRET).verify(receiver.posts[0].body, receiver.posts[0].headers)


def test_a_target_can_ask_for_some_statuses_of_some_agents(gate, receiver):
    gate.restart(webhooks=target(receiver.url, statuses=["rejected"], agents=["bot"]))
    card = gate.bot.draft()
    for each in (card, gate.api("agent", "other").draft()):
        gate.owner.decide("reject", each)
    deliver(gate)
    assert [(post.data["id"], post.data["status"]) for post in receiver.posts] == [
        (card["id"], "rejected")
    ]


def test_a_restart_loses_nothing_and_switching_on_replays_nothing(gate, receiver):
    gate.bot.draft(subject="Before")
    gate.restart(webhooks=target(receiver.url))
    card = gate.bot.draft(subject="During")
    gate.restart(webhooks=target(receiver.url))
    deliver(gate)
    gate.restart(webhooks={})
    gate.bot.draft(subject="While off")
    gate.restart(webhooks=target(receiver.url))
    deliver(gate)
    assert [post.data["id"] for post in receiver.posts] == [card["id"]]


@pytest.mark.parametrize(("path", "posts"), [("/in", 2), ("/elsewhere", 0)])
def test_a_renamed_receiver_keeps_what_it_was_owed_and_another_gets_none_of_it(
    gate, receiver, path, posts
):
    old, new = f"{receiver.url}/in", receiver.url + path
    gate.restart(webhooks=target(old, statuses=["rejected"]) | prefix(old))
    gate.owner.decide("reject", gate.bot.draft(callback_url=f"{old}/run-7"))
    gate.run_server_job("webhooks")

    renamed = {
        kind: {"renamed": each.popitem()[1]} for kind, each in (target(new) | prefix(new)).items()
    }
    gate.restart(webhooks=renamed)
    deliver(gate)
    assert receiver.statuses() == ["rejected"] * posts


def test_a_failed_post_is_tried_again_later_with_the_same_id(gate, receiver):
    gate.restart(webhooks=target(f"{receiver.url}/in"))
    receiver.answers = [500, HANG_UP, 307]
    gate.bot.draft()
    for tries, pause in enumerate(PAUSES[:5], 1):
        deliver(gate)
        assert len(receiver.posts) == min(tries, 4)
        gate.clock.advance(seconds=pause.total_seconds())
    assert len({(post.path, post.headers["webhook-id"], post.body) for post in receiver.posts}) == 1


@pytest.mark.parametrize(("answer", "tries"), [(503, len(PAUSES) + 1), (410, 1)])
def test_a_post_is_given_up_and_the_log_holds_no_address(gate, receiver, answer, tries):
    gate.restart(webhooks=prefix(f"{receiver.url}/wait"))
    receiver.answers = [answer] * 20
    gate.owner.decide("reject", gate.bot.draft(callback_url=f"{receiver.url}/wait/run-7"))
    with capture_logs() as logged:
        for _ in range(len(PAUSES) + 3):
            deliver(gate)
            gate.clock.advance(days=1)
    assert len(receiver.posts) == tries
    assert "given up" in logged[-1]["event"]
    assert not any(secret in str(logged) for secret in ("run-7", receiver.url, SECRET[6:]))


def test_a_slow_target_delays_neither_another_nor_the_gate(gate, receiver):
    targets = {name: {"url": f"{receiver.url}/{name}", "secret": SECRET} for name in ("slow", "in")}
    gate.restart(webhooks={"targets": targets})
    loops = Loops(threading.Event())
    for job in webhook_jobs(gate):
        job.start(loops)
    try:
        card = gate.bot.draft()
        eventually(lambda: receiver.statuses("/slow"))
        gate.bot.post(f"/approvals/{card['id']}/cancel")
        eventually(lambda: receiver.statuses("/in") == ["pending", "cancelled"])
        assert receiver.statuses("/slow") == ["pending"]
    finally:
        loops.stop.set()
        receiver.released.set()
        loops.join(60)


@pytest.mark.parametrize(("until", "status"), [("finished", "sent"), ("decided", "approved")])
def test_a_callback_follows_edits_and_is_called_once(gate, receiver, until, status):
    gate.restart(webhooks=prefix(f"{receiver.url}/wait/", until=until))
    card = first = gate.bot.draft(callback_url=f"{receiver.url}/wait/7?signature=a%20b")
    for text in ("It leaves soon.", "It leaves on Monday."):
        card = gate.owner.decide("edit", card, {"message_text": text}).json()
        deliver(gate)
    assert receiver.posts == []

    gate.owner.approve(card)
    gate.run_until_idle()
    deliver(gate)

    (post,) = receiver.posts
    data = Webhook(SECRET).verify(post.body, post.headers)["data"]
    assert post.path == "/wait/7?signature=a%20b"
    assert (data["status"], data["id"], data["first_id"]) == (status, card["id"], first["id"])


def test_a_callback_is_not_told_of_an_approval_that_is_undone(sayso, receiver):
    sayso.restart(webhooks=prefix(f"{receiver.url}/wait/", until="decided"))
    card, browser = sayso.bot.draft(callback_url=f"{receiver.url}/wait/7"), Browser(sayso)
    Form(sayso, browser, f"/cards/{card['id']}").send()
    deliver(sayso)
    page = Form(sayso, browser, "/", "/undo").post().headers["location"]
    deliver(sayso)
    assert receiver.posts == []

    Form(sayso, browser, page).send()
    sayso.clock.advance(seconds=6)
    deliver(sayso)

    (data,) = [json.loads(post.body)["data"] for post in receiver.posts]
    assert (data["status"], data["supersedes"]) == ("approved", card["id"])


def test_each_run_that_proposed_the_same_draft_hears_that_it_expired(sayso, receiver):
    sayso.restart(webhooks=prefix(receiver.url))
    for run in ("/1", "/2"):
        sayso.bot.draft(callback_url=receiver.url + run)
    sayso.pass_time(hours=1)
    deliver(sayso)
    assert receiver.statuses("/1") == receiver.statuses("/2") == ["expired"]


@pytest.mark.parametrize("was_queued", [False, True])
def test_a_callback_is_checked_again_at_delivery(gate, receiver, was_queued):
    gate.restart(webhooks=prefix(f"{receiver.url}/old"))
    gate.owner.decide("reject", gate.bot.draft(callback_url=f"{receiver.url}/old/7"))
    if was_queued:
        assert gate.run_server_job("webhooks")
    gate.restart(webhooks=prefix(f"{receiver.url}/new"))
    deliver(gate)
    assert receiver.posts == []
    refusal = gate.bot.propose(callback_url=f"{receiver.url}/old/8").json()
    assert (refusal["field"], refusal["reason"]) == ("callback_url", "not_allowed")


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://n8n.example/wait/7", True),
        ("https://n8n.example/wait", True),
        ("HTTPS://N8N.example:443/wait/7/a.b?next=/../x", True),
        ("http://n8n.example/wait/7", False),
        ("http://n8n.example:443/wait/7", False),
        ("https://n8n.example:8443/wait/7", False),
        ("https://n8n.example.evil.example/wait/7", False),
        ("https://n8n.example@evil.example/wait/7", False),
        ("https://user@n8n.example/wait/7", False),
        ("https://n8n.example\\@evil.example/wait/7", False),
        ("https://n8n.example/waiting/7", False),
        ("https://n8n.example/Wait/7", False),
        ("https://n8n.example/?/wait/7", False),
        ("https://n8n.example/wait/../admin", False),
        ("https://n8n.example/wait/..", False),
        ("https://n8n.example/wait/..?a", False),
        ("https://n8n.example/wait/..;/admin", False),
        ("https://n8n.example/wait/%2e%2e/admin", False),
        ("https://n8n.example/wait/..%2fadmin", False),
        ("https://n8n.example/wait/..\\admin", False),
        ("https://n8n.example/wait//7", False),
        ("https://n8n.example/wait/7#part", False),
        ("https://n8n.example/wait/7\n", False),
        ("/wait/7", False),
    ],
)
def test_a_callback_must_lie_under_a_prefix(url, allowed):
    settings = WebhookSettings.model_validate(prefix("https://n8n.example/wait/"))
    assert settings.allows_callback(url) is allowed


def test_the_longest_prefix_signs():
    urls = {"all": "https://n8n.example", "shop": "https://n8n.example/shop"}
    callbacks = {name: {"prefix": url, "secret": SECRET} for name, url in urls.items()}
    settings = WebhookSettings.model_validate({"callbacks": callbacks})
    assert settings.prefix_of("https://n8n.example/shop/7") == "shop"
    assert settings.prefix_of("https://n8n.example/shopping") == "all"


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        (target("https://crm.example", secret="hunter2"), "openssl rand"),
        (target("https://me:hunter2@crm.example"), "no password"),
        (target("https://crm.example", statuses=["posted"]), "'sent'"),
        (prefix("https://n8n.example/wait?key=hunter2"), "no query"),
    ],
)
def test_a_mistake_in_the_config_names_the_fix_and_no_secret(local_site, settings, fix):
    local_site.configure(webhooks=settings)
    with pytest.raises(ConfigError, match=fix) as raised:
        load_config(local_site.config_file, Role.SERVER)
    assert "hunter2" not in str(raised.value)


def test_the_server_alone_holds_the_secrets(local_site):
    local_site.set_secrets({"HOOK": SECRET})
    local_site.configure(webhooks=target("https://crm.example", secret="${HOOK}"))
    holders = [role for role in Role if "HOOK" in variables_of(local_site.config_file, role)]
    assert holders == [Role.SERVER]


def test_a_callback_that_was_told_of_an_expiry_is_told_what_became_of_the_renewal(gate, receiver):
    gate.restart(webhooks=prefix(f"{receiver.url}/in"))
    old = gate.bot.draft(callback_url=f"{receiver.url}/in/run-7", agent_reason="She asked twice.")
    gate.pass_time(minutes=31)
    deliver(gate)
    gate.owner.approve(gate.owner.decide("renew", old).json())
    gate.run_until_idle()
    deliver(gate)

    assert receiver.statuses() == ["expired", "sent"]
    last = receiver.posts[-1].data
    assert (last["first_id"], {"result", "agent_reason"} & last.keys()) == (old["id"], set())
