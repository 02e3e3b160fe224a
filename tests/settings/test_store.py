"""Live settings: what may be stored, by whom, and how every process follows it."""

import pytest

from sayso.cli.backtest.dry_run import DryRun
from sayso.config import load_config
from sayso.config.live import DIGEST_DAILY, DIGEST_TIME, HOURS
from sayso.gate import audit
from sayso.gate.refusal import Refusal
from sayso.inbox.server_services import ServerServices
from sayso.inbox.settings import RESET
from sayso.roles import Role
from tests.cli.maintenance.steps import back_up, go_back_to
from tests.settings.steps import (
    GREETING,
    INVOICE,
    OWNER,
    RETURN,
    SAM,
    SAVED_REPLIES,
    STATUS,
    save,
)
from tests.support.browser import Browser, words_of
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.mails import text_of
from tests.support.routines import go_to


def playbooks_of(services):
    return services.desks["support"].playbooks.enabled


def refusal_of(sayso, values, by=OWNER):
    with pytest.raises(Refusal) as refused:
        save(sayso, values, by)
    return refused.value


@both_databases
def test_a_saved_value_stands_in_place_of_the_files_until_it_is_reset(sayso):
    settings = sayso.services.settings
    other_server = ServerServices(load_config(sayso.site.config_file, Role.SERVER))

    save(sayso, {RETURN: {"within_days": "30"}})
    other_server.identify(sayso.owner.token, ["reviewer"])

    assert settings.read(RETURN).value["within_days"] == 30
    assert playbooks_of(sayso.services) == playbooks_of(other_server) == {"status", "return"}

    save(sayso, {RETURN: RESET})

    assert not settings.read(RETURN).is_changed
    assert playbooks_of(sayso.services) == {"status"}
    other_server.database.close()


def test_a_change_is_audited_without_its_words_and_comes_back_with_a_backup(sayso):
    save(sayso, {GREETING: "Ahoy {name},"})
    backup = back_up(sayso)
    save(sayso, {GREETING: "Dear {name},"})

    go_back_to(sayso, backup)
    sayso.receive()

    assert sayso.card()["message_text"].startswith("Ahoy Ada")
    with sayso.services.database.read() as connection:
        (entry,) = audit.history(connection, ["desks.main.phrases"])
    assert (entry.actor, entry.data) == ("reviewer:owner", {"version": 1})
    assert "Setting changed" in Browser(sayso).read("/log")


def test_a_preview_saves_nothing(sayso):
    desk = sayso.services.desk_with("main", {GREETING: "Ahoy,"})
    assert desk.replies.phrases("en")["letter.greeting"] == "Ahoy,"
    assert sayso.services.settings.current.version == 0


def test_of_two_who_save_at_once_the_second_is_refused_only_for_the_same_key(sayso):
    settings = sayso.services.settings
    assert settings.save(OWNER, 0, {DIGEST_TIME: "09:00"})
    assert not settings.save(OWNER, 0, {DIGEST_TIME: "09:00"})  # A double tap.
    assert settings.save(SAM, 0, {INVOICE: {}})

    with pytest.raises(Refusal, match="owner changed this while you had it open"):
        settings.save(SAM, 0, {GREETING: "Hi,", DIGEST_TIME: "10:00"})

    assert settings.current.values == {DIGEST_TIME: "09:00", INVOICE: {}}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({RETURN: {"within_days": 0}}, "greater than or equal to 1"),
        ({STATUS: None}, "Name at least one"),
        ({("desks", "main", "playbooks", "retrun"): {}}, "Did you mean 'return'?"),
        ({GREETING: "Hi {nmae},"}, "Did you mean 'name'?"),
        ({GREETING: "Hi\0"}, "cannot be stored"),
        ({SAVED_REPLIES: {"Key": "It is ${HOME}."}}, "{HOME} is no placeholder"),
        ({HOURS: {"time_zone": "Europe/Berln"}}, "Did you mean 'Europe/Berlin'?"),
        ({DIGEST_TIME: "25:00"}, "24-hour clock"),
        ({("desks", "other", "saved_replies"): {}}, "has no desk 'other'"),
    ],
)
def test_a_value_that_the_file_could_not_hold_is_refused_in_plain_words(sayso, values, words):
    refusal = refusal_of(sayso, values | {DIGEST_DAILY: False})
    assert refusal.status == 400 and words in str(refusal)
    assert sayso.services.settings.current.version == 0


def test_a_reviewer_changes_only_the_desks_that_they_own(sayso):
    sayso.restart(mailbox={"owners": ["owner"]})
    assert [refusal_of(sayso, each, SAM).status for each in ({INVOICE: {}}, {HOURS: {}})] == [
        403
    ] * 2
    sam = Browser(sayso, "sam")
    assert "Playbooks" not in sam.read("/settings")
    assert sam.client.get("/settings/hours").status_code == 403


def test_a_value_that_no_longer_fits_stops_nothing_and_is_reported(sayso):
    records = sayso.site.settings["records"]["requests"]
    records["facts"] = {"remark": "notes"}
    sayso.restart()
    save(sayso, {SAVED_REPLIES: {"Remark": "{remark}"}, GREETING: "Ahoy,", INVOICE: {}})
    save(sayso, {STATUS: None})
    del records["facts"]

    sayso.restart()

    assert sayso.services.settings.current.values.keys() == {GREETING, INVOICE, STATUS}
    said = sayso_command(sayso.site, "doctor").out
    assert "desks.main.saved_replies is stored, but not used" in " ".join(said.split())
    assert "desks.main.playbooks.invoice" in said and "desks.main.phrases (1)" in said
    owner = Browser(sayso)
    assert "{remark} is no placeholder" in owner.read("/settings")
    assert "not used" not in words_of(owner.tap("/settings", "Discard"))


def test_the_settings_of_a_desk_that_is_gone_wait_for_it(sayso):
    save(sayso, {INVOICE: {}})
    desks = sayso.site.settings["desks"]

    sayso.restart(desks={"renamed": desks["main"]})
    assert "has no desk 'main'" in Browser(sayso).read("/settings")

    sayso.restart(desks=desks)
    assert "invoice" in playbooks_of(sayso.services)


def test_a_dry_run_goes_by_the_live_settings(sayso):
    save(sayso, {INVOICE: {}})
    assert "invoice" in DryRun(sayso.site.config_file, "main").desk_on().playbooks.enabled


def test_switching_a_playbook_off_withdraws_its_waiting_card(sayso):
    sayso.receive()
    card = sayso.card()

    save(sayso, {INVOICE: {}, STATUS: None})
    sayso.run_until_idle()

    assert sayso.owner.now(card)["reason"] == "playbook_off"
    assert sayso.last_mail()["reasons"] == ["out_of_scope"]

    save(sayso, {STATUS: RESET})
    Browser(sayso).tap("/settings", "Apply to waiting mail")
    assert sayso.card()["id"] != card["id"]


def test_the_courier_sends_by_the_playbooks_as_they_are_now(sayso):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    save(sayso, {INVOICE: {}, STATUS: None})

    sayso.run_courier_job("send support")

    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])


def test_a_change_is_applied_to_waiting_mail_on_request_but_not_to_a_persons_edit(sayso):
    save(sayso, {INVOICE: {}, STATUS: None})
    sayso.receive()
    owner = Browser(sayso)
    assert "Apply to waiting mail" not in owner.read("/settings")

    save(sayso, {STATUS: RESET})
    assert "1 waiting mail came before" in owner.read("/settings")
    owner.tap("/settings", "Apply to waiting mail")
    sayso.receive("Where is 1043?", sender="ben@customer.example")
    adas, bens = sayso.owner.cards()
    edited = sayso.owner.decide("edit", bens, {"message_text": "My own words."}).json()

    save(sayso, {GREETING: "Ahoy,"})
    owner.tap("/settings", "Apply to waiting mail")

    kept, fresh = sayso.owner.cards()
    assert sayso.owner.now(adas)["reason"] == "settings_changed"
    assert kept["id"] == edited["id"] and fresh["message_text"].startswith("Ahoy,")
    assert "Apply to waiting mail" not in owner.read("/settings")


def test_no_change_of_time_or_zone_mails_the_digest_again(sayso):
    address = "olga@home.example"
    sayso.restart(reviewers={"owner": {"email": address}}, digest={"mail_from": "support"})
    sayso.classifier.says("other")
    sayso.receive()

    def mail_what_is_due():
        sayso.run_server_job("digest mail")
        sayso.run_until_idle()

    go_to(sayso, "monday 07:00")
    mail_what_is_due()
    sayso.clock.advance(hours=5)
    mail_what_is_due()
    for next_at_midnight in ("Pacific/Noumea", "Australia/Brisbane", "Asia/Tokyo"):
        save(sayso, {HOURS: {"time_zone": next_at_midnight}, DIGEST_TIME: "00:00"})
        sayso.clock.advance(hours=1)
        mail_what_is_due()

    (digest,) = sayso.sent(address)
    assert "Stops: 1" in text_of(digest)
