"""What a release offered and stored is still there. record.py makes the files that this reads."""

import json
import shutil
import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from sayso.gate import audit
from sayso.review.chat.adapter import ButtonPress
from tests.releases.names import public_names
from tests.support import in_process, mails
from tests.support.api import Api
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command

HERE = Path(__file__).parent
BEN = "ben@customer.example"


@pytest.fixture(params=sorted(path.name for path in HERE.glob("*.zip")))
def seen(request, local_site, monkeypatch):
    """What a release's API showed. Its folder is unpacked, and the clock set to when it stopped."""
    with zipfile.ZipFile(HERE / request.param) as archive:
        archive.extractall(local_site.folder)
    local_site.save_records()
    seen = json.loads((local_site.folder / "seen.json").read_text())
    clock = in_process.Clock()
    clock.advance(seconds=(datetime.fromisoformat(seen["at"]) - clock()).total_seconds())
    monkeypatch.setattr(in_process, "Clock", lambda: clock)
    return seen


@pytest.fixture
def chat(seen, local_site):
    with closing(SteppedChat("telegram", local_site)) as started:
        yield started


def includes(now, then):
    return len(now) == len(then) and all(a | b == a for a, b in zip(now, then, strict=True))


@pytest.mark.parametrize("names", sorted(path.name for path in HERE.glob("*.txt")))
def test_every_name_that_it_offered_is_still_offered(names):
    offered = (HERE / names).read_text().splitlines()
    assert sorted(set(offered) - set(public_names())) == []


def test_its_tokens_still_read_its_records_as_they_were(seen, chat):
    owner = Api(chat.sayso.client, seen["tokens"]["owner"])
    assert includes(owner.cards(status=""), seen["approvals"])
    assert includes(owner.mails(), seen["mails"])
    bot = Api(chat.sayso.client, seen["tokens"]["bot"])
    (first,) = (each for each in seen["approvals"] if each["subject"] == "Approved")
    files = [each["sha256"] for each in first["attachments"]]
    assert bot.draft(key="first", subject="Approved", attachments=files)["id"] == first["id"]
    assert bot.propose("first", subject="Another").status_code == 409
    assert audit.verify(chat.sayso.services.database)[0] > len(seen["approvals"])


def test_its_cards_and_mails_can_be_opened(seen, chat):
    browser = Browser(chat.sayso)
    for card in seen["approvals"]:
        assert " ".join(card["message_text"].split()) in browser.read(f"/cards/{card['id']}")
    stop = next(mail for mail in seen["mails"] if mail["outcome"] == "manual_review")
    assert "Where is my order?" in browser.read(f"/mail/{stop['id']}")


def test_the_work_that_it_left_is_finished_and_nothing_is_done_twice(seen, chat):
    sayso = chat.sayso
    assert chat.messages() == []
    chat.bot.handle(ButtonPress(chat.id_of("owner"), chat.id_of("owner"), seen["button"], print))
    sayso.run_until_idle()

    first, approved = sayso.sent()
    assert (first["Subject"], approved["Subject"]) == ("Re: My request", "Approved")
    assert [each.get_content() for each in approved.iter_attachments()] == [b"%PDF-1.7 terms"]
    assert ["in review" in mails.text_of(each) for each in sayso.sent(BEN)] == [True]
    unread = sayso.owner.mails()[len(seen["mails"]) :]
    assert [each["reasons"] for each in unread] == [["no_matching_record"]]


def test_its_backup_can_be_restored(seen, local_site):
    shutil.rmtree(local_site.folder / "state")
    restored = sayso_command(local_site, "restore", local_site.folder / "sayso.backup")
    assert restored.status == 0, restored.err
    with closing(in_process.InProcess(local_site)) as sayso:
        assert {each["id"] for each in seen["approvals"]} <= {
            each["id"] for each in sayso.owner.cards(status="")
        }
        assert audit.verify(sayso.services.database)[0] > len(seen["approvals"])
