"""The way to an address that a phone can reach, and the QR codes."""

import io
import re
from contextlib import closing
from types import SimpleNamespace

import pytest
import segno

from sayso.cli import phone
from sayso.config.server import ServerSettings
from tests.cli.wizard.newcomer import ABOUT_PLAYBOOKS, UNTESTED
from tests.support.commands import sayso_command
from tests.support.mail_servers import PASSWORD
from tests.support.receiver import Receiver

URL = "https://sayso.shop.example"
REVIEWERS = "# Who decides\nreviewers: {owner: {}}\n"


@pytest.fixture
def run(newcomer):
    return lambda *words: sayso_command(SimpleNamespace(config_file=newcomer.config_file), *words)


def test_init_explains_the_ways_asks_again_after_a_slip_and_ends_with_a_link(newcomer):
    addresses = ("http://shop.example", "127.0.0.1:8470", "Sayso.Shop.example/")
    flags = (*UNTESTED, "--gate", "--from-name", "", "--no-telegram")
    result = newcomer.types(PASSWORD, *addresses, flags=flags, skipped=ABOUT_PLAYBOOKS)

    assert newcomer.config().server.public_url == URL
    told = ("tailscale serve", "Cloudflare", "caddy", "starts with https://", "the phone itself")
    assert [each for each in (*told, f"{URL}/signin/") if each not in result.said] == []


@pytest.mark.parametrize(
    "text",
    [
        REVIEWERS,
        f"{REVIEWERS}server:\n",
        f"{REVIEWERS}server: {{}}",
        f"{REVIEWERS}server: {{listen: '127.0.0.1:9'}}  # Ours\n",
        f"server:\n    # Ours\n    listen: 127.0.0.1:9\n{REVIEWERS}".replace("\n", "\r\n"),
        f"{REVIEWERS}server:\n  public_url: https://old.example  # Ours\n",
        f"{REVIEWERS}server:\n  public_url:\n  listen: 127.0.0.1:9\n",
        '{"reviewers": {"owner": {}}}',
    ],
)
def test_the_address_is_written_into_any_config_and_nothing_else_changes(newcomer, run, text):
    newcomer.config_file.write_bytes(text.encode())
    newcomer.config_file.chmod(0o640)
    before = newcomer.config().server.listen

    assert run("address", URL).status == 0

    assert newcomer.config().server == ServerSettings(listen=before, public_url=URL)
    assert re.findall(r"# \w+", newcomer.config_file.read_text()) == re.findall(r"# \w+", text)
    assert (newcomer.config_file.stat().st_mode & 0o777, newcomer.files) == (0o640, ["sayso.yaml"])


def test_a_wrong_or_missing_address_changes_nothing(newcomer, run):
    newcomer.config_file.write_text(REVIEWERS)
    wrong = ("http://a.example", "localhost", "a.example/sayso", "me:pw@a.example", "a.example:x")
    no_tunnel = ("192.168.1.20", "box.example:8470", "https://0.0.0.0", "yes", "https://")
    assert {run("address", each).status for each in (*wrong, *no_tunnel)} == {2}
    assert "tailscale serve --bg http://127.0.0.1:8470" in run("address").err
    assert newcomer.config_file.read_text() == REVIEWERS


def test_login_says_what_a_phone_lacks_and_keeps_its_output_for_the_link(newcomer, run):
    newcomer.config_file.write_text(REVIEWERS)
    assert "run `sayso address`" in run("login").err
    run("address", URL)
    result = run("login")
    assert re.fullmatch(rf"{URL}/signin/\w+\n", result.out)
    assert len(result.err.splitlines()) == 1


@pytest.mark.parametrize("url", [URL, None, "https://localhost"])
def test_a_terminal_gets_a_qr_code_unless_it_would_lead_to_this_machine(monkeypatch, url):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)

    phone.show_qr_code(ServerSettings(public_url=url), link := f"{url}/signin/1")

    lines = re.sub(r"\x1b\[[\d;]+m", "", terminal.getvalue()).splitlines()
    dark = [[each in half for each in line] for line in lines for half in (" ▄", " ▀")]
    wanted = [list(map(bool, row)) for row in segno.make_qr(link).matrix_iter()]
    assert dark[: len(wanted)] == (wanted if url == URL else [])


def test_doctor_warns_of_an_address_at_which_no_sayso_answers(web):
    with closing(Receiver()) as other:
        web.emulated["sayso.shop.example"] = other.url
        result = phone.check_address(ServerSettings(public_url=URL))
    assert (result.verdict, "No Sayso answers" in result.message) == ("warn", True)
    assert phone.check_address(ServerSettings(public_url="http://shop.example")).verdict == "warn"
