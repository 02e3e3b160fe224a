"""What `sayso init` says and does for a sign-in with Google or Microsoft."""

import re
import sys
from contextlib import closing

from tests.cli.wizard.newcomer import UNTESTED
from tests.support.commands import sayso_command
from tests.support.emulators.gmail import CLIENT_ID, CLIENT_SECRET
from tests.support.emulators.sheets import OWNER, SPREADSHEET, TAB, Sheets
from tests.support.mail_servers import PASSWORD
from tests.support.mailboxes import consent_in_a_browser

ROWS = [["Order", "Email", "Status"], ["5120", "kim@customer.example", "packed"]]


def test_a_google_sheet_needs_no_service_account(newcomer, web):
    def paste():
        query = re.findall(r"https://accounts\.google\.com/\S+?(\?\S+)", sys.stderr.getvalue())[-1]
        return consent_in_a_browser(f"{sheets.url}/authorize{query}")

    with closing(Sheets()) as sheets:
        web.emulated = dict.fromkeys(("sheets.googleapis.com", "oauth2.googleapis.com"), sheets.url)
        sheets.set_rows(ROWS)
        link = f"https://docs.google.com/spreadsheets/d/{SPREADSHEET}/edit"
        answers = (PASSWORD, link, "", CLIENT_ID, CLIENT_SECRET, OWNER, paste, TAB, *[""] * 5)
        result = newcomer.types(*answers, flags=UNTESTED)
        check = sayso_command(newcomer, "records", "check")

    assert (result.status, check.status, "5120" in check.out) == (0, 0, True)
    assert re.search("forbid.*Google Sheets API.*privacy policy", result.said)
    assert CLIENT_SECRET not in result.said + newcomer.config_file.read_text()


def test_the_steps_for_microsoft_name_the_directory_and_the_consent(newcomer):
    flags = ("--address", "shop@outlook.com", "--gate", "--no-check")
    result = newcomer.types("reads", "sends", *[""] * 3, flags=flags)
    assert re.search("Azure sign-up.*Grant admin consent", result.said)
