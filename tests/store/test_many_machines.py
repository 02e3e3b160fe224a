"""PostgreSQL as the coordinator: its clock, its locks, its roles, and the move to it."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from sqlalchemy.exc import DBAPIError

from sayso.config import load_config
from sayso.gate.outcome import NotSent, Unknown
from sayso.processes.courier.watch import MailboxWatch
from sayso.roles import Role
from sayso.store import database, leases
from sayso.store.database import open_engine
from sayso.store.migrate import open_database
from tests.cli.maintenance.steps import sent_and_forgotten
from tests.settings.steps import GREETING, OWNER, invite, save
from tests.support.acting import SYSTEMS
from tests.support.billing import Billing
from tests.support.commands import sayso_command
from tests.support.in_process import InProcess
from tests.support.mails import mail, text_of
from tests.support.shop import finish_task, open_shop, promised_a_cancellation, send_card
from tests.support.site import Site
from tests.support.waiting import eventually


@pytest.fixture
def on_postgresql(tmp_path, mailbox, postgresql_url):
    with closing(InProcess(Site(tmp_path, mailbox, postgresql_url))) as sayso:
        yield sayso


@pytest.fixture
def on_sqlite(tmp_path, mailbox, sqlite_url):
    with closing(InProcess(Site(tmp_path, mailbox))) as sayso:
        yield sayso


@pytest.fixture
def new_leases():
    with ExitStack() as stack:

        def of_another_process(url, role=Role.COURIER):
            database = stack.enter_context(closing(open_database(url)))
            return stack.enter_context(closing(leases.open_leases(database, role)))

        yield of_another_process


def execute(url, statement):
    engine = open_engine(url)
    try:
        with engine.begin() as connection:
            return connection.exec_driver_sql(statement).rowcount
    finally:
        engine.dispose()


def test_a_machine_with_a_wrong_clock_goes_by_the_databases(postgresql_url):
    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=1)

    with patch.object(database, "datetime", Tomorrow), closing(open_database(postgresql_url)) as db:
        first = db.now()
        with db.write() as transaction:
            moments = (first, transaction.now, db.now())
    assert all(abs(moment - datetime.now(UTC)) < timedelta(hours=1) for moment in moments)


def test_couriers_each_take_another_approval_and_skip_a_locked_one(on_postgresql):
    sayso = on_postgresql
    ids = [sayso.owner.approve(sayso.bot.draft(subject=f"No. {n}"))["id"] for n in range(5)]
    with sayso.site.database() as connection, ThreadPoolExecutor(6) as pool:
        connection.exec_driver_sql(f"SELECT 1 FROM approvals WHERE id = '{ids[0]}' FOR UPDATE")
        taken = list(pool.map(sayso.claims.next_ready, ["support"] * 6))
    assert sorted(each.id for each in taken if each) == sorted(ids[1:])

    sayso.pass_time(seconds=6)  # Those couriers have died.
    assert len(sayso.sent()) == 5


def test_one_process_holds_a_lease_until_it_is_gone(site, new_leases):
    first, second = new_leases(site.database_url), new_leases(site.database_url)
    assert (first.holds("bot"), second.holds("bot"), second.holds("other")) == (True, False, True)
    first.close()
    eventually(lambda: second.holds("bot"))
    assert not first.holds("bot")


def test_a_holder_that_falls_silent_loses_its_lease_and_learns_of_it(postgresql_url, new_leases):
    frozen, second = new_leases(postgresql_url), new_leases(postgresql_url)
    with patch.object(leases, "SILENCE_SECONDS", 1.2):
        assert frozen.holds("bot")
    eventually(lambda: second.holds("bot"))
    assert not frozen.holds("bot")


def test_mailboxes_are_shared_out_among_the_couriers(postgresql_url, new_leases):
    def held_by(courier):
        return {box for box in "abcd" if courier.holds(box, one_of=4)}

    first = new_leases(postgresql_url)
    assert held_by(first) == set("abcd")
    second = new_leases(postgresql_url)
    eventually(lambda: len(held_by(first)) == len(held_by(second)) == 2)
    assert held_by(first) | held_by(second) == set("abcd")


def test_a_courier_without_the_lease_leaves_the_mailbox_alone(on_sqlite):
    sayso = on_sqlite
    standby = MailboxWatch(sayso.courier_services, "support", sayso.new_intake(), lambda: False)
    sayso.mailbox.deliver(mail())
    stopped = threading.Event()
    stopped.set()
    standby.run_and_wait(stopped, standby.read)
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM messages").scalar() == 0
        assert connection.exec_driver_sql("SELECT problem FROM health").scalar() is None


@pytest.fixture
def with_roles(on_postgresql):
    sayso, owner = on_postgresql, on_postgresql.site.database_url
    names = {role: f"{role}_{secrets.token_hex(4)}" for role in ("server", "courier")}
    for name in names.values():
        execute(owner, f"CREATE ROLE {name} LOGIN")
    options = [word for role, name in names.items() for word in (f"--{role}", name)]
    for _ in range(2):  # As after each upgrade.
        result = sayso_command(sayso.site, "db", "roles", *options)
        assert result.status == 0, result.err
    sayso.urls = {role: owner.replace("sayso@", f"{name}@") for role, name in names.items()}
    sayso.restart(database=sayso.urls["server"], courier_database=sayso.urls["courier"])
    return sayso


def test_the_roles_suffice_for_a_reply_a_retry_and_an_unknown_send(with_roles):
    sayso = with_roles
    assert sayso.courier_services.database.engine.url.username.startswith("courier")
    assert load_config(sayso.site.config_file, Role.COURIER).database is None
    assert sayso.sent_reply()
    for outcome, status in ((NotSent("No.", False), "failed"), (Unknown("?"), "send_unknown")):
        sayso.receive(subject=status)
        card = sayso.owner.approve(sayso.card())
        sayso.claims.record(sayso.claims.claim(sayso.claims.next_ready("support")), outcome)
        sayso.pass_time(seconds=2)
        assert sayso.owner.status(card) == status
    assert sayso_command(sayso.site, "audit", "verify").status == 0


def test_the_roles_suffice_for_live_settings_and_the_courier_changes_none(with_roles):
    save(with_roles, {GREETING: "Ahoy,"})
    assert invite(with_roles).is_signed_in
    assert text_of(with_roles.sent_reply()).startswith("Ahoy,")
    assert with_roles.courier_services.settings.read(GREETING).value == "Ahoy,"
    with pytest.raises(DBAPIError, match="permission denied"):
        with_roles.courier_services.settings.save(OWNER, 1, {GREETING: "Hi,"})


def test_the_roles_suffice_for_a_task_and_its_confirmation(with_roles):
    open_shop(with_roles.site)
    with_roles.restart()
    promised_a_cancellation(with_roles)
    finish_task(with_roles)
    assert "cancelled" in send_card(with_roles)


def test_the_roles_suffice_for_a_tool_call_and_for_withdrawing_one(with_roles):
    billing = Billing(with_roles)
    billing.start()
    assert billing.call()["result"]["isError"] is False
    waiting = billing.draft()
    billing.offer()
    billing.publish()
    with_roles.run_server_job("recheck")
    assert with_roles.owner.now(waiting)["reason"] == "tool_changed"


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_roles_suffice_for_an_action_and_its_confirmation(with_roles, request, system):
    open_shop(with_roles.site)
    shop = system(with_roles, request)
    shop.asks_to_cancel()
    assert (shop.carry_out()["status"], shop.writes.count("cancel")) == ("sent", 1)
    assert "cancelled" in send_card(with_roles)


def test_the_couriers_role_suffices_to_stop_at_a_rollback(with_roles):
    card = sent_and_forgotten(with_roles)
    with_roles.post.send_next()
    with_roles.run_until_idle()
    assert (with_roles.owner.now(card)["reason"], len(with_roles.sent())) == ("reconciled", 1)


def test_the_couriers_role_cannot_move_a_record_out_of_pending(with_roles):
    sayso, courier = with_roles, with_roles.urls["courier"]
    card = sayso.bot.draft()
    for status in ("approved", "rejected", "cancelled"):
        assert execute(courier, f"UPDATE approvals SET status = '{status}'") == 0
    assert sayso.owner.status(card) == "pending"

    sayso.owner.approve(card)
    for url, statement in (
        (courier, "UPDATE approvals SET signature = ''"),
        (courier, "UPDATE approvals SET send_by = 0"),
        (courier, "INSERT INTO approvals SELECT * FROM approvals"),
        (courier, "DELETE FROM pauses"),
        (courier, "SELECT * FROM tokens"),
        (courier, "SELECT * FROM bodies"),
        (sayso.urls["server"], "DELETE FROM approvals"),
        (sayso.urls["server"], "ALTER TABLE approvals DISABLE TRIGGER move_is_not_allowed"),
    ):
        with pytest.raises(DBAPIError, match=r"permission denied|must be owner"):
            execute(url, statement)


@pytest.mark.parametrize(("role", "words"), [("sayso", "No grant binds"), ("nobody", "no role")])
def test_a_role_that_grants_would_not_bind_is_refused(on_postgresql, role, words):
    result = sayso_command(on_postgresql.site, "db", "roles", "--server", role, "--courier", "x")
    assert (result.status, words in result.err) == (2, True)


def test_a_moved_installation_goes_on_and_its_old_database_sends_nothing(on_sqlite, postgres):
    sayso, url = on_sqlite, postgres.new_database(migrated=False)
    sayso.sent_reply()
    token, approved = sayso.owner.token, sayso.owner.approve(sayso.bot.draft())

    result = sayso_command(sayso.site, "db", "copy", url)

    assert result.status == 0, result.err
    sayso.run_until_idle()
    assert (len(sayso.sent()), sayso_command(sayso.site, "resume").status) == (1, 1)
    assert "holds data already" in sayso_command(sayso.site, "db", "copy", url).err
    sayso.restart(database=url)
    sayso.owner.token = token
    sayso.run_until_idle()
    assert (sayso.owner.status(approved), len(sayso.sent())) == ("sent", 2)
    sayso.receive(subject="After the move")
    assert [each["subject"] for each in sayso.owner.mails()] == ["My request", "After the move"]
    assert sayso_command(sayso.site, "audit", "verify").status == 0


def test_a_second_copy_starts_paused(on_sqlite, postgres):
    sayso = on_sqlite
    card = sayso.owner.approve(sayso.bot.draft())
    for url in (postgres.new_database(), postgres.new_database()):
        assert sayso_command(sayso.site, "db", "copy", url).status == 0
    sayso.restart(database=url)
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("approved", [])


def test_a_running_installation_is_not_moved(on_sqlite, postgresql_url, new_leases):
    assert new_leases(on_sqlite.site.database_url).holds(Role.COURIER)
    result = sayso_command(on_sqlite.site, "db", "copy", postgresql_url)
    assert (result.status, "Stop it first" in result.err) == (1, True)
