"""The commands of tutorial-desk.md and setup.md, with Dovecot and Postfix in Gmail's place."""

import re
import shlex

import pytest

from tests.docs.pages import blocks_of
from tests.docs.reader import missing_line
from tests.support.mail_servers import PASSWORD

TUTORIAL = blocks_of("tutorial-desk.md")


@pytest.fixture(autouse=True)
def _a_shop_on_gmail(newcomer, names, fronts):
    names.records["shop.example MX"] = ["1 smtp.google.com."]
    newcomer.has(content=next(each.text for each in TUTORIAL if each.language == "csv"))
    newcomer.has("help.md", next(each.text for each in TUTORIAL if each.language == "markdown"))


def test_the_tutorials_answers_get_the_output_that_it_shows(newcomer):
    (block,) = (each for each in TUTORIAL if each.text.startswith("$ sayso init"))
    shown = block.text.partition("\n")[2]
    questions = re.findall(r"(?m)^> (.*): ?(.*)", shown)
    answers = [PASSWORD if "Password" in prompt else answer for prompt, answer in questions]
    result = newcomer.types(*answers, skipped=())
    assert (result.status, missing_line(shown, result.err)) == (0, None)


def test_the_script_in_the_manual_sets_a_desk_up(newcomer):
    (block,) = (each for each in blocks_of("setup.md") if each.language == "sh")
    newcomer.has("password.txt", f"{PASSWORD}\n")
    result = newcomer.scripts(*shlex.split(block.text.replace("\\\n", ""))[2:], password=None)
    assert (result.status, result.out, "It is ready to send" in result.said) == (0, "", True)
    config = newcomer.config()
    assert config.desks["main"].playbooks["return"].within_days == 30
    assert config.working_hours.time_zone == "Europe/Berlin"
