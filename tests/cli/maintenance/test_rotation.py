from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from sayso.gate import queries, signing
from sayso.gate.keys import Keys, read
from sayso.gate.outcome import Unknown
from tests.cli.maintenance.steps import succeeds
from tests.support.api import Api
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.installation import Installation
from tests.support.mailboxes import GmailMailbox
from tests.support.site import Site
from tests.support.waiting import eventually


def rotate(sayso, *options):
    return succeeds(sayso.site, "keys", "rotate", *options)


def approval_of(sayso, card):
    with sayso.services.database.read() as connection:
        return queries.get(connection, card["id"])


@both_databases
def test_nothing_that_waits_is_stranded(sayso):
    pending, approved = sayso.bot.draft(subject="a"), sayso.bot.draft(subject="b")
    sayso.owner.approve(approved)

    assert "counts until" in rotate(sayso)
    rotate(sayso)
    sayso.owner.approve(pending)
    sayso.run_until_idle()

    assert (len(sayso.sent()), sayso.owner.alerts()) == (2, [])
    succeeds(sayso.site, "audit", "verify")


def test_an_unknown_send_is_still_looked_for(sayso, monkeypatch):
    record = sayso.claims.record
    with monkeypatch.context() as patched:
        patched.setattr(sayso.claims, "record", lambda claimed, _: record(claimed, Unknown("?")))
        card = sayso.owner.approve(sayso.bot.draft())
        sayso.post.send_next()
    sayso.clock.advance(days=2)

    rotate(sayso)
    sayso.run_until_idle()

    assert sayso.owner.status(card) == "sent"


def test_a_courier_with_the_old_file_accepts_the_successors_and_no_other_key(sayso, tmp_path):
    stale = sayso.services.keys.verifying_key()()
    for _ in range(signing.MAX_SUCCESSIONS):
        rotate(sayso)
    approval = approval_of(sayso, sayso.owner.approve(sayso.bot.draft()))
    unrelated = signing.rotate_key(Keys(tmp_path / "other").signing_key()(), 0)
    by_another = signing.sign(lambda: unrelated, approval)
    with_our_line = f"{by_another.split()[0]} {approval.signature.partition(' ')[2]}"

    signatures = (approval.signature, by_another, with_our_line, "", "zz a:b", None)
    verdicts = [
        signing.is_authentic(lambda: stale, replace(approval, signature=each))
        for each in signatures
    ]

    assert verdicts == [True, *[False] * 5]


@pytest.mark.parametrize("is_waiting", [True, False])
def test_the_old_key_signs_nothing_later_than_what_was_waiting(sayso, is_waiting):
    keys = sayso.services.keys
    old, verifier = keys.signing_key()(), keys.verifying_key()
    approval = approval_of(sayso, sayso.owner.approve(sayso.bot.draft()))
    if not is_waiting:
        sayso.run_until_idle()

    report = rotate(sayso)

    later = replace(approval, send_by=approval.send_by + timedelta(seconds=1))
    later = replace(later, signature=signing.sign(lambda: old, later))
    assert not signing.is_authentic(verifier, later)
    assert signing.is_authentic(verifier, approval) == ("counts until" in report) == is_waiting
    assert old.key.private_bytes_raw().hex() not in read(keys.signing_file)


def test_a_key_file_that_is_half_copied_cancels_nothing(sayso):
    sayso.owner.approve(sayso.bot.draft())
    sayso.services.keys.verifying_file.write_text("")

    sayso.run_until_idle()

    assert len(sayso.sent()) == 1


def test_a_machine_without_the_signing_key_makes_none(local_site):
    result = sayso_command(local_site, "keys", "rotate")

    assert (result.status, (local_site.folder / "state").exists()) == (1, False)


def test_a_new_token_key_ends_every_token_and_the_cards_come_again(site):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso = chat.sayso
        card = sayso.bot.draft()
        chat.message(button="Approve")

        rotate(sayso, "--tokens")

        assert sayso.owner.get("/approvals").status_code == 401
        assert sayso.services.identify(read(sayso.services.keys.agent_token_file), ["worker"])
        _, new = chat.messages("For approval")
        chat.press_token(new.buttons["Approve"], new)
        token = succeeds(site, "token", "create", "--reviewer", "owner").strip()
        assert Api(sayso.client, token).status(card) == "approved"


def test_a_grant_key_is_replaced_by_deleting_it_and_connecting_again(tmp_path, sqlite_url):
    with closing(GmailMailbox()) as gmail, closing(InProcess(Site(tmp_path, gmail))) as sayso:
        card = sayso.owner.approve(sayso.bot.draft())
        old = {path: read(path) for path in tmp_path.glob("state/keys/*/*-grants.key")}
        for path in old:
            path.unlink()

        gmail.connect(sayso.site)
        sayso.run_until_idle()

        assert [read(path) in (None, key) for path, key in old.items()] == [False] * 3
        assert sayso.owner.status(card) == "sent"


def test_backup_and_rotation_work_beside_real_processes_and_restore_does_not(site):
    backup = site.folder / "sayso.backup"
    with closing(Installation(site).start("server", "courier")) as sayso:
        eventually(sayso.health, "the server")
        sayso.reaches(sayso.owner.approve(sayso.bot.draft(subject="Before")), "sent")
        pending = sayso.bot.draft(subject="Across")

        rotate(sayso)
        succeeds(site, "backup", backup)
        refused = sayso_command(site, "restore", backup, "--replace")

        sayso.reaches(sayso.owner.approve(pending), "sent")
        assert (refused.status, "is running" in refused.err) == (1, True)
        # It reports the copy in Sent until the server has read that.
        eventually(lambda: sayso_command(site, "forget", pending["recipient_id"]).status == 0)
        assert sayso.owner.now(pending)["message_text"] == ""
