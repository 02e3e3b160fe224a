import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import get_args

import pytest

import sayso
from sayso import Client, Refused, SaysoError, Unavailable
from sayso.client import calls, records
from sayso.gate.status import Status
from sayso.inbox import uploads
from tests.support.mails import ADA
from tests.support.receiver import HANG_UP
from tests.support.waiting import free_port


def test_importing_the_client_loads_nothing_but_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import sayso; "
        "assert 'sayso.client' not in sys.modules; from sayso import *; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - sys.stdlib_module_names == {"sayso"}


def test_the_public_names_are_the_promised_ones_and_none_approves():
    promised = [
        "Account",
        "Approval",
        "Attachment",
        "Client",
        "Refused",
        "SaysoError",
        "Unavailable",
    ]
    assert [getattr(sayso, name).__name__ for name in sayso.__all__] == promised
    methods = {name for name in vars(Client) if not name.startswith("_")}
    of_agents = {"accounts", "attach", "draft", "get", "wait", "cancel", "close"}
    assert methods == of_agents | {"edit", "renew", "refund"}


def test_the_client_agrees_with_the_server_on_statuses_and_limits():
    assert set(get_args(records.Status)) == set(Status)
    assert calls.MAX_FILE_BYTES == uploads.MAX_BYTES


def test_a_draft_carries_its_copies_and_files_and_sends_nothing(served, client, tmp_path):
    (tmp_path / "Größen.pdf").write_bytes(b"%PDF\x00\xff")
    files = [client.attach(tmp_path / "Größen.pdf"), client.attach(b"a,b", "list.csv").sha256]
    draft = client.draft(ADA, "Hello", cc="ben@customer.example", attachments=files)
    served.run_until_idle()

    assert [account.name for account in client.accounts()] == ["support"]
    assert draft == client.get(draft.id)
    assert (draft.status, draft.details["cc"]) == ("pending", ["ben@customer.example"])
    assert [each.filename for each in draft.attachments] == ["Größen.pdf", "list.csv"]
    assert draft.attachments[0].sha256 == sha256(b"%PDF\x00\xff").hexdigest()
    assert draft.expires_at > draft.created_at
    assert served.sent() == []


def test_waiting_follows_an_edit_to_the_send(served, client):
    draft = client.draft(ADA, "Hello")
    assert client.wait(draft.id, timeout=0).status == "pending"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.wait, draft.id, until="finished", timeout=60)
        served.owner.decide("edit", served.card(), {"message_text": "Good morning"})
        served.owner.approve(served.card())
        served.run_until_idle()
    outcome = waiting.result()
    assert (outcome.status, outcome.edited_by) == ("sent", "owner")
    assert (outcome.message_text, outcome.supersedes) == ("Good morning", draft.id)


def test_cancelling_takes_back_the_edited_version(served, client):
    draft = client.draft(ADA, "Hello")
    served.owner.decide("edit", served.card(), {"message_text": "Good morning"})
    assert client.cancel(draft.id).status == "cancelled"
    assert served.owner.cards() == []


def test_a_refusal_is_an_exception_that_carries_the_apis_object(served, client):
    with pytest.raises(Refused) as raised:
        client.draft(ADA, "Hello", account="suport")
    assert raised.value.status == 400
    assert raised.value.refusal == served.bot.propose(account="suport").json()
    assert "Did you mean 'support'?" in str(raised.value)


def test_what_cannot_be_put_in_a_request_is_refused(client):
    attempts = [
        (400, lambda: client.draft(ADA, "Hello", idempotency_key="schlüssel")),
        (400, lambda: client.draft(ADA, "Half a pair: \ud83d")),
        (400, lambda: client.draft(ADA, "Hello", cc=ADA, details={"cc": []})),
        (400, lambda: client.attach(b"no name")),
        (404, lambda: client.get("../accounts?")),
        (413, lambda: client.attach(bytes(uploads.MAX_BYTES + 1), "large.bin")),
    ]
    for status, attempt in attempts:
        with pytest.raises(Refused) as raised:
            attempt()
        assert raised.value.status == status


def test_a_draft_that_reached_nobody_did_not_happen():
    with pytest.raises(Unavailable, match="Nothing was changed") as raised:
        Client(f"http://127.0.0.1:{free_port()}", "token").draft(ADA, "Hello")
    assert not raised.value.may_have_happened


@pytest.mark.parametrize("answer", [HANG_UP, 502, 200, 307, 404])
def test_a_draft_without_a_usable_answer_may_have_happened_and_names_its_key(receiver, answer):
    receiver.answers = [answer]
    with pytest.raises(Unavailable, match="may exist") as raised:
        Client(receiver.url, "token").draft(ADA, "Hello")
    (post,) = receiver.posts
    assert raised.value.may_have_happened
    assert raised.value.idempotency_key == post.headers["idempotency-key"]


def test_a_repeat_with_the_same_key_is_not_sent_again(served, client):
    first = client.draft(ADA, "Hello", idempotency_key="one")
    served.owner.approve(served.card())
    served.run_until_idle()
    again = client.draft(ADA, "Hello", idempotency_key="one")
    assert (again.id, again.status, len(served.sent())) == (first.id, "sent", 1)


def test_waiting_sits_out_an_outage_but_not_for_ever(receiver, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    receiver.answers = [503] * 100
    with pytest.raises(Unavailable) as raised:
        Client(receiver.url, "token").wait("apr_1")
    assert (len(receiver.posts), raised.value.may_have_happened) == (60, False)


@pytest.mark.parametrize(
    ("url", "token", "name"),
    [("localhost:8470", "token", "SAYSO_URL"), ("http://127.0.0.1", "", "SAYSO_TOKEN")],
)
def test_a_missing_setting_is_named(monkeypatch, url, token, name):
    monkeypatch.delenv("SAYSO_TOKEN", raising=False)
    with pytest.raises(SaysoError, match=name):
        Client(url, token)


def test_an_agent_follows_what_an_approver_renews_and_edits(served, client):
    deadline = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    draft = client.draft(ADA, "It leaves today.", agent_reason="She asked.", deadline=deadline)
    served.pass_time(minutes=31)
    assert client.wait(draft.id).status == "expired"

    with Client(token=served.owner.token) as owner:
        owner.edit(owner.renew(draft.id), {"subject": "Your parcel"})

    newest = client.get(draft.id)
    assert (newest.status, newest.subject, newest.result) == ("pending", "Your parcel", None)
    assert (newest.agent_reason, newest.deadline) == ("She asked.", deadline)
