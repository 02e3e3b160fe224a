"""A stop closes when its mail is seen in spam or trash, and on nothing less."""

import secrets
from contextlib import closing
from datetime import timedelta

import pytest

from sayso.gate.outcome import NotSent
from sayso.store.migrate import open_database
from sayso.store.roles import grant_roles
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.mailboxes import make_mailbox
from tests.support.mails import mail


def on(*kinds):
    return pytest.mark.parametrize("mailbox", kinds, indirect=True)


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox(getattr(request, "param", "maildir"), tmp_path, request)) as made:
        yield made


def stop(sayso, subject="Hello", text="Good morning.", **fields):
    sayso.classifier.says("other")
    sender = f"{secrets.token_hex(4)}@customer.example"
    stored = sayso.mailbox.deliver(mail(text, subject=subject, sender=sender, **fields))
    sayso.run_desk()
    return stored


def closed_a_minute_later(sayso):
    sayso.pass_time(minutes=1)
    return [each["subject"] for each in sayso.owner.mails() if each["handled_by"]]


@on("maildir", "imap")
def test_a_mail_marked_as_deleted_closes_unless_a_folder_keeps_it(sayso, mailbox):
    deleted, filed, copied, read = (stop(sayso, each) for each in ("One", "Two", "Three", "Four"))
    mailbox.mark(deleted, "deleted")
    mailbox.copy(filed, "archive")  # As a client without MOVE archives.
    mailbox.mark(filed, "deleted")
    mailbox.copy(copied, "trash")
    mailbox.mark(read, "read")
    assert closed_a_minute_later(sayso) == ["One"]


@on("maildir", "imap")
def test_a_bin_is_known_by_its_usual_name_but_not_below_another_folder(sayso, mailbox):
    mailbox.move(stop(sayso, "One"), "Gelöschte Elemente")
    mailbox.move(stop(sayso, "Two"), "Customers/Spam")
    assert closed_a_minute_later(sayso) == ["One"]


def test_mails_with_one_message_id_or_none_are_told_apart(sayso, mailbox):
    for name, message_id in (("Same", "<same@customer.example>"), ("None", None)):
        mailbox.move(stop(sayso, f"{name} trashed", Message_ID=message_id), "trash")
        mailbox.erase(stop(sayso, f"{name} missing", Message_ID=message_id))
    assert closed_a_minute_later(sayso) == ["Same trashed", "None trashed"]


def test_a_mail_over_the_size_limit_is_known_in_spam(sayso, mailbox):
    sayso.restart(limits={"mail_megabytes": 0.3})
    mailbox.move(stop(sayso, text="Buy now.\n" * 40_000), "spam")
    assert closed_a_minute_later(sayso) == ["Hello"]


@on("imap")
def test_a_bin_is_known_by_its_flag_is_read_once_and_is_left_unchanged(sayso, mailbox):
    stop(sayso, "Stays")
    mailbox.move(stop(sayso, "Goes"), "Kosz")
    assert closed_a_minute_later(sayso) == ["Goes"]

    mailbox.imap.commands.clear()
    sayso.pass_time(minutes=1)
    commands = b"".join(mailbox.imap.commands)
    assert (b"Kosz" in commands, b"FETCH" in commands, b"SELECT" in commands) == (
        True,
        False,
        False,
    )
    with mailbox.servers.imap(mailbox.address) as client:
        assert client.folder_status("Kosz", ["UNSEEN"]) == {b"UNSEEN": 1}


@on("imap")
def test_a_new_uidvalidity_closes_nothing_and_hides_no_later_move(sayso, mailbox):
    sayso.classifier.says("other")
    question = mail(subject="Hello")
    with mailbox.servers.imap(mailbox.address) as client:
        client.create_folder("Desk")
        sayso.restart(mailbox={"folder": "Desk"})
        mailbox.append(question, "Desk")
        sayso.run_desk()
        sayso.watch.close()
        client.delete_folder("Desk")
        client.create_folder("Desk")
        # Another mail now has its uid, and is deleted.
        mailbox.append(mail(Auto_Submitted="auto-generated"), "Desk", flags=["\\Deleted"])
        mailbox.append(question, "Desk")
        assert closed_a_minute_later(sayso) == []

        client.create_folder("Trash")
        client.select_folder("Desk")
        client.move([2], "Trash")
    assert closed_a_minute_later(sayso) == ["Hello"]


@on("gmail", "outlook")
def test_a_failing_look_closes_nothing_holds_up_no_mail_and_is_logged_once(sayso, mailbox, capsys):
    mailbox.move(stop(sayso), "trash")
    for answer in (Reply(404, b"Words of a proxy's."), Reply(404, b"Other words.")):
        mailbox.provider.fail(r"GET .*(users/me|junkemail)/messages$", answer)
        assert closed_a_minute_later(sayso) == []
    assert "".join(capsys.readouterr()).count("Stops stay open") == 1
    assert closed_a_minute_later(sayso) == ["Hello"]


@on("gmail", "outlook")
def test_a_look_costs_two_requests_a_minute_and_none_with_no_stop(sayso, mailbox):
    def requests_of_a_read_after(**delta):
        sayso.clock.advance(**delta)
        mailbox.provider.requests.clear()
        sayso.watch.read()
        return len(mailbox.provider.requests)

    with_no_stop = requests_of_a_read_after(minutes=1)
    for _ in range(5):
        stop(sayso)
    costs = [requests_of_a_read_after(seconds=each) - with_no_stop for each in (60, 30, 30)]
    assert costs == [2, 0, 2]


def test_joined_mails_close_only_when_all_are_gone(sayso, mailbox):
    sayso.classifier.says("other")
    first = mail()
    stored = [mailbox.deliver(first), mailbox.deliver(mail(replying_to=first))]
    sayso.run_desk()
    mailbox.move(stored[1], "trash")
    assert closed_a_minute_later(sayso) == []
    mailbox.move(stored[0], "spam")
    assert len(closed_a_minute_later(sayso)) == 2


def test_a_mail_that_waits_for_working_hours_closes_too(sayso, mailbox):
    today = sayso.clock().date()
    sayso.restart(working_hours={"closed_on": [today, today + timedelta(days=1)]})
    stored = mailbox.deliver(mail())
    sayso.run_desk()
    mailbox.move(stored, "trash")
    assert closed_a_minute_later(sayso) == ["My request"]


def test_a_card_stays_and_so_does_the_stop_of_a_reply_that_failed(sayso, mailbox):
    stored = mailbox.deliver(mail())
    sayso.run_desk()
    mailbox.move(stored, "trash")
    assert closed_a_minute_later(sayso) == []

    sayso.owner.approve(sayso.card())
    sayso.claims.record(sayso.claims.claim(*sayso.approved("support")), NotSent("No.", False))
    assert (closed_a_minute_later(sayso), sayso.last_mail()["reasons"]) == ([], ["send_failed"])


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_couriers_own_role_may_close_a_stop_and_open_it_again(sayso, mailbox, database_url):
    roles = {each: f"{each}_{secrets.token_hex(4)}" for each in ("server", "courier")}
    with sayso.site.database() as connection:
        for name in roles.values():
            connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN")
    with closing(open_database(database_url)) as database:
        grant_roles(database, **roles)
    sayso.restart(courier_database=database_url.replace("sayso@", f"{roles['courier']}@"))

    stored = stop(sayso)
    mailbox.mark(stored, "deleted")

    assert sayso.courier_services.database.engine.url.username == roles["courier"]
    assert closed_a_minute_later(sayso) == ["Hello"]
    mailbox.mark(stored, "read")
    assert closed_a_minute_later(sayso) == []
