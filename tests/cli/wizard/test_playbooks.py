"""The questions on help pages, playbooks and the return window, and what is said to be lacking."""

import pytest

from tests.cli.wizard.newcomer import OPTIONAL, UNTESTED
from tests.support.mail_servers import PASSWORD

PAGES = """\
## Returns
You can return any item within 21 days of delivery. Post it to 2 Kiln Road with your order number.

## Gift wrapping
We wrap gifts for free. Tick the box at the checkout.
"""
VAGUE = "## Returns\nPost it to 2 Kiln Road, and we will refund you within 5 days.\n"
FULL_ORDERS = """\
Order,Email,Status,Ordered at,Delivered at,Invoice URL
1042,ada@customer.example,delivered,2024-03-14,2024-03-18,https://shop.example/invoices/1042
"""
THE_REST = ("",) * 4  # The sender's name, Telegram, the hours and the LLM.


def desk_of(newcomer):
    return newcomer.config().desks["main"]


def script(newcomer, *flags):
    return newcomer.scripts(*UNTESTED, "--records", newcomer.has(), *flags)


@pytest.mark.parametrize("flags", [(), ("--answers", "help.md")])
def test_a_script_that_names_no_playbook_gets_only_status(newcomer, flags):
    newcomer.has("help.md", PAGES)
    result = script(newcomer, *flags)
    assert (list(desk_of(newcomer).playbooks), desk_of(newcomer).find_by_sender) == (
        ["status"],
        False,
    )
    assert ("No playbook that is on quotes your help pages" in result.said) == bool(flags)


def test_a_script_gets_every_playbook_and_the_window_that_the_pages_state(newcomer):
    newcomer.has("help.md", PAGES)
    script(newcomer, "--playbooks", "all", "--find-by-sender", "--answers", "help.md")
    desk = desk_of(newcomer)
    assert (len(desk.playbooks), desk.find_by_sender, desk.answers.name) == (10, True, "help.md")
    assert [desk.playbooks[each].within_days for each in ("return", "exchange")] == [21, None]
    assert "        within_days: 21  # counted" in newcomer.config_file.read_text()


def test_a_window_that_the_pages_do_not_state_is_not_invented(newcomer):
    result = script(newcomer, "--playbooks", "return", "--answers", newcomer.has("help.md", VAGUE))
    assert desk_of(newcomer).playbooks["return"].within_days is None
    assert "Set `within_days` under `playbooks.return`" in result.said


def test_names_are_read_as_people_type_them(newcomer):
    script(newcomer, "--playbooks", "Thanks; address-change status,")
    assert list(desk_of(newcomer).playbooks) == ["status", "address_change", "thanks"]


def test_a_person_is_proposed_the_window_and_asked_again_after_a_slip(newcomer):
    (newcomer.folder / "help").mkdir()
    newcomer.has("help/faq.md", PAGES)
    pages, playbooks = ("https://shop.example/faq", "faq", "help"), ("retrun", "return, exchange")
    answers = (PASSWORD, newcomer.has(), "", *pages, *playbooks, "", "0", "14 days", "y", *THE_REST)

    result = newcomer.types(*answers, flags=UNTESTED, skipped=OPTIONAL)

    desk = desk_of(newcomer)
    days = {name: each.within_days for name, each in desk.playbooks.items()}
    assert (days, desk.find_by_sender) == ({"return": 21, "exchange": 14}, True)
    for words in ("reads no website", "Did you mean 'return'?", "say: You can return any item"):
        assert words in result.said


def test_what_a_playbook_lacks_is_named_with_its_fix(newcomer):
    newcomer.has("shop.csv", "Order,Email,Status\n1042,ada@customer.example,paid\n")
    said = newcomer.scripts(*UNTESTED, "--records", "shop.csv", "--playbooks", "all").said
    for fix in (
        "as the desk's `answers`",
        "`within_days` under `playbooks.exchange`",
        "`instructions` under `playbooks.damaged`",
        "`time_to_show` under `playbooks.refund_status`",
        "`delivered_on` under `records.orders.columns`",
        "`invoice` under `records.orders.columns`",
        "its status is 'paid'",
    ):
        assert fix in said


def test_a_desk_that_lacks_nothing_is_told_of_nothing(newcomer):
    flags = ("--playbooks", "return,invoice,question", "--answers", newcomer.has("help.md", PAGES))
    result = newcomer.scripts(*UNTESTED, "--records", newcomer.has(content=FULL_ORDERS), *flags)
    assert (result.status, "You can supply" in result.said) == (0, False)


def test_a_desk_that_only_answers_questions_needs_no_records(newcomer):
    flags = ("--playbooks", "question", "--answers", newcomer.has("help.md", PAGES))
    result = newcomer.scripts(*UNTESTED, *flags)
    assert (result.out, newcomer.config().records) == ("", {})
    assert list(desk_of(newcomer).playbooks) == ["question"]


def test_a_person_with_help_pages_and_no_records_gets_a_desk_for_questions(newcomer):
    answers = (PASSWORD, "none", newcomer.has("help.md", PAGES), *THE_REST)
    newcomer.types(*answers, flags=UNTESTED, skipped=OPTIONAL)
    assert list(desk_of(newcomer).playbooks) == ["question"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--playbooks", "all"), "Give --records"),
        (("--playbooks", "questions"), "--playbooks: There is no playbook 'questions'"),
        (("--records", "none", "--playbooks", "status"), "answer without records"),
        (("--records", "orders.csv", "--playbooks", "complaint"), "no playbook 'complaint'"),
        (("--records", "orders.csv", "--playbooks", ""), "--playbooks: Write all, or some of"),
        (("--records", "orders.csv", "--answers", "faq.md"), "--answers: There is no file"),
        (("--records", "orders.csv", "--answers", "."), "a folder of their own"),
        (("--records", "orders.csv", "--answers", "empty.md"), "--answers: "),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_is_written(newcomer, flags, named):
    files = [newcomer.has("empty.md", ""), newcomer.has()]
    result = newcomer.scripts(*UNTESTED, *flags)
    assert (result.status, newcomer.files) == (2, files)
    assert named in result.err.splitlines()[-1]
