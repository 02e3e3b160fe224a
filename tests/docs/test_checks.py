"""The checks of the manual find the mistakes that they are meant to find."""

from contextlib import closing

import pytest

from tests.docs.command_lines import calls_in, fault_in
from tests.docs.names import unknown_names
from tests.docs.pages import Block
from tests.docs.reader import Reader
from tests.support.waiting import free_port


@pytest.mark.parametrize(
    "script",
    [
        "sayso docter",
        "sayso token make",
        "sayso doctor --fix",
        "sayso backup",
        "sayso backtest --days many",
        "sayso run postman",
        "TOKEN=$(sayso token create --robot x)",
        "df -h | sayso draft --too me@shop.example",
        "A=1 \\\n  uv run sayso docter  # A comment's quote",
        "sudo -u sayso -H sh -c 'cd && sayso login && sayso docter'",
        "cd /srv/sayso && /usr/local/bin/sayso docter >/dev/null",
        'docker run --rm -v "$PWD:/sayso" sayso docter',
        "docker compose run --rm console docter",
    ],
)
def test_a_wrong_command_is_found_wherever_it_stands(script):
    assert sum(bool(fault_in(call, is_whole=True)) for call in calls_in(script)) == 1


@pytest.mark.parametrize("span", ["sayso.gate.nothing", "src/sayso/nothing/", "no_such_key_here"])
def test_a_name_that_the_code_lacks_is_found(span):
    assert unknown_names(span, for_developers=True) == [span]


def test_only_a_page_for_developers_may_name_a_function():
    assert unknown_names("check_text") == ["check_text"]
    assert unknown_names("check_text", for_developers=True) == []


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "true\nfalse | cat\ntrue\n", "exits with 1"),
        ("sh", "TOKEN=$(false)\n", "exits with 1"),
        ("console", "$ echo Sent.\nNot sent.\n", "does not print"),
        ("console", "$ echo Not sent.\nsent.\n", "does not print"),
        ("console", "$ seq 3\n2\n...\n1\n", "does not print '1'"),
        ("python", "import sayso.nothing\n", "No module"),
    ],
)
def test_an_example_that_fails_or_prints_otherwise_is_found(
    language, text, complaint, tmp_path, linux
):
    with (
        closing(Reader(tmp_path, free_port())) as reader,
        pytest.raises(AssertionError, match=complaint),
    ):
        reader.follow(Block("a page", language, text, None, None))
