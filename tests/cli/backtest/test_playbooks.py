"""The mix of requests, and what each playbook would have answered, be it on or off."""

import pytest

from tests.cli.backtest.steps import BEN, answered, asked, backtest, judged, on, run, save_mbox
from tests.support.record_files import save

PAGES = "## Returns\nYou can return any item within 14 days of delivery. Post it to 2 Kiln Road.\n"
RETURN = "I would like to return order 1042."


@pytest.fixture
def shop(local_site, scripted):
    """Ada's order came two days before the first mail. Ben's was due a day after it."""
    ada, ben = local_site.rows
    ada |= {"status": "delivered", "delivered": "2024-03-18", "due": ""}
    ben |= {"status": "shipped", "delivered": "", "due": "2024-03-21"}
    local_site.save_records()
    columns = local_site.settings["records"]["requests"]["columns"]
    columns |= {"delivered_on": "delivered", "estimated_on": "due"}
    save(local_site.folder / "help.md", PAGES)
    local_site.configure(desk={"answers": "help.md"})
    return local_site


def test_a_window_counts_from_the_day_of_each_mail(shop, scripted):
    shop.configure(desk={"playbooks": {"return": {"within_days": 14}}})
    scripted.says("return")

    in_time, too_late = judged(shop, asked(RETURN), asked(RETURN, Date=on(20)))

    assert (in_time["playbooks"], too_late["playbooks"]) == (["return"], ["return"])
    assert ["2 Kiln Road" in each["draft"] for each in (in_time, too_late)] == [True, False]


def test_a_parcel_is_late_only_if_it_was_on_that_day(shop):
    mails = (asked("Where is order 1043?", sender=BEN, Date=on(day)) for day in (0, 5))
    assert ["sorry" in each["draft"] for each in judged(shop, *mails)] == [False, True]


def test_someone_who_asked_again_gets_other_words(shop):
    first, second = judged(shop, asked(), asked(Date=on(1)))
    assert first["draft"] != second["draft"] is not None


def test_a_playbook_that_is_off_shows_what_it_would_have_answered(shop, scripted):
    scripted.says("return")
    mail, strangers = asked(RETURN), asked(RETURN, sender="eve@x.example", Date=on(1))
    export = save_mbox(shop.folder / "export", mail, strangers, answered(mail, "Just post it."))

    found = backtest(shop, export)

    assert (found["drafted"], found["drafted_with_every_playbook"]) == (0, 1)
    assert found["requests"] == {"return": 2}
    assert found["playbooks"] == {"return": {"on": False, "drafted": 1}}
    own, others = found["mails"]
    assert (own["reasons"], own["draft"]) == (["out_of_scope"], None)
    assert ("2 Kiln Road" in own["draft_if_switched_on"], others["draft_if_switched_on"]) == (
        True,
        None,
    )
    assert "2  A return: its playbook is off, and would have drafted 1" in run(shop, export).out
    section = (shop.folder / "report.html").read_text().partition('id="playbook-return"')[2]
    assert ("2 Kiln Road" in section, "Just post it." in section) == (True, True)


def test_a_playbook_that_is_off_gets_no_window_that_the_pages_do_not_state(shop, scripted):
    save(shop.folder / "help.md", "## Returns\nPost it to 2 Kiln Road.\n")
    scripted.says("return")

    (mail,) = judged(shop, asked(RETURN))

    assert mail["draft_if_switched_on"] is None
    assert "Set <code>within_days</code>" in (shop.folder / "report.html").read_text()


def test_passages_are_picked_though_question_is_off(local_site):
    washing = "Wash your knitwear by hand in cool water, and dry it flat."
    save(local_site.folder / "help.md", f"{PAGES}\n## Washing\n{washing}\n")
    local_site.configure(desk={"answers": "help.md"})

    (mail,) = judged(local_site, asked("How should I wash your jumpers?", subject="Washing"))

    assert washing in mail["draft_if_switched_on"]


def test_a_mail_counts_under_each_request_and_a_complaint_has_no_playbook(shop, scripted):
    scripted.says("status", "complaint")

    found = backtest(shop, save_mbox(shop.folder / "export", asked()))

    assert found["requests"] == {"status": 1, "complaint": 1}
    assert found["playbooks"] == {"status": {"on": True, "drafted": 0}}
