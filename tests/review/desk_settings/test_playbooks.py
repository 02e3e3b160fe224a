"""The Playbooks page, without JavaScript."""

from datetime import timedelta

import pytest

from tests.support.browser import Browser, words_of
from tests.support.shop import asks, deliver

PAGE = "/settings/playbooks"
RETURN = "I would like to send order 1042 back."


def row(name):
    return f"//li[@id='{name}']"


def switch(owner, name):
    return owner.send(PAGE, "", within=row(name))


def test_a_playbook_that_is_switched_off_stops_its_mail_and_keeps_its_settings(sayso, owner):
    deliver(sayso)
    owner.send(PAGE, "Save", {"within_days": "45"}, within=row("return"))

    switch(owner, "return")
    asks(sayso, "return", text=RETURN)
    assert sayso.last_mail()["reasons"] == ["out_of_scope"]

    assert "Within 45 days" in words_of(switch(owner, "return"))


def test_the_next_return_gets_the_new_window_and_instructions(sayso, owner):
    deliver(sayso)
    typed = {"within_days": " 10 ", "instructions:en": "Bring it by, {first_name}."}
    assert "Saved" in words_of(owner.send(PAGE, "Save", typed, within=row("return")))

    asks(sayso, "return", text=RETURN)

    last_day, reply = sayso.services.today() + timedelta(7), sayso.card()["message_text"]
    assert f"until {last_day:%B} {last_day.day}, " in reply
    assert "Bring it by, Ada." in reply


@pytest.mark.parametrize("days", ["0", "3651", "two weeks", "1.5", "9" * 5000])
def test_days_that_are_no_window_are_refused_and_the_words_beside_them_stay(owner, days):
    typed = {"within_days": days, "instructions:de": "Bringen Sie es vorbei."}

    page = owner.send(PAGE, "Save", typed, within=row("return"))

    assert page.status_code == 400
    assert "whole number from 1 to 3,650" in words_of(page)
    assert "Bringen Sie es vorbei." in words_of(page)


def test_it_says_what_a_playbook_lacks_until_that_is_given(owner):
    assert "It has no window, so each such mail stops." in owner.read(PAGE)
    page = owner.send(PAGE, "Save", {"within_days": "14"}, within=row("exchange"))
    assert "It has no window" not in words_of(page)


def test_an_unknown_status_is_given_its_meaning(sayso, owner):
    sayso.site.change_record("1042", status="on the bench")
    assert "if its status is 'on the bench'" in owner.read(PAGE)

    owner.send(PAGE, "Save", {"stage:on the bench": "not_shipped"}, within="/section")

    asks(sayso, "cancel")
    assert "We have your request to cancel." in sayso.card()["message_text"]


def test_the_last_playbook_stays_on(sayso, owner):
    sayso.restart(desk={"playbooks": {"status": {}}})
    page = switch(type(owner)(sayso), "status")
    assert "A desk needs one playbook." in words_of(page)


@pytest.mark.parametrize("page", ["playbooks", "wording", "replies", "help", "help/page"])
def test_a_reviewer_who_does_not_own_the_mailbox_sees_none_of_the_pages(sayso, page):
    sayso.restart(mailbox={"owners": ["owner"]})
    client = Browser(sayso, "sam").client
    for query in ("", "?desk=main"):
        assert client.get(f"/settings/{page}{query}").status_code == 403
