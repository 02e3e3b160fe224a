import io
import signal
from contextlib import closing

import pytest

from tests.cli.backtest.steps import asked, backtest, on, run, save_mbox
from tests.support import commands
from tests.support.llm import ScriptedLlm, classified

STATUS = classified("status", words="status of request 1042")


@pytest.fixture
def llm(local_site):
    with closing(ScriptedLlm()) as llm:
        llm.answers = [STATUS]
        local_site.configure(model=llm.settings(), desk={"classifier": "model"})
        yield llm


@pytest.fixture
def export(local_site):
    people = [asked(Date=on(day)) for day in (-33, 0, 1, 2)]
    robot = asked(Auto_Submitted="auto-replied")
    return save_mbox(local_site.folder / "export.mbox", *people, people[1], robot)


def test_it_says_how_many_mails_go_to_the_llm(local_site, llm, export):
    result = run(local_site, export)

    assert "The text of 3 mails goes to my-model (openai-compatible)." in result.err
    assert (result.status, len(llm.requests)) == (0, 3)


def test_at_a_terminal_it_asks_first(local_site, llm, export, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return self.getvalue() == "n\n"

    monkeypatch.setattr(commands, "io", type("io", (), {"StringIO": Terminal}))
    arguments = ("backtest", export, "--out", local_site.folder / "report.html")

    assert (commands.sayso_command(local_site, *arguments, typed="n\n").status, llm.requests) == (
        1,
        [],
    )
    assert commands.sayso_command(local_site, *arguments, "--yes", typed="n\n").status == 0


def test_with_local_no_mail_leaves_and_no_key_is_needed(local_site, llm, export):
    local_site.configure(model=llm.settings() | {"api_key": "${NOT_SET}"})

    assert (backtest(local_site, export, "--local")["drafted"], llm.requests) == (3, [])


def test_an_outage_is_waited_out_or_ends_the_run_and_never_counts_as_a_stop(
    local_site, llm, export, pauses
):
    llm.answers = [503, STATUS, 503]

    found = backtest(local_site, export, status=1)

    assert (found["drafted"], found["stopped"], found["partial"]) == (1, 0, True)


def test_ctrl_c_while_judging_keeps_the_verdicts_so_far(local_site, llm, export):
    llm.answers = [STATUS, lambda _: signal.raise_signal(signal.SIGINT) or STATUS]

    found = backtest(local_site, export, status=1)

    assert (found["drafted"], found["cut_short_by"]) == (2, ["It was stopped with Ctrl-C."])
