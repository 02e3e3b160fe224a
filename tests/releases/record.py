"""Keeps what a release offered and stored, for `test_releases.py` to hold later ones to.

On the release's commit: `uv run python -m tests.releases.record NAME`, where NAME is its last
migration. It writes NAME.txt, the public names, and, unless there is one, NAME.zip: a state folder
and a backup. A second recording for one migration has its commit in its name.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.releases.names import public_names
from tests.support import mails
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command
from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site


def record(name):
    here = Path(__file__).parent
    (here / f"{name}.txt").write_text("".join(f"{each}\n" for each in public_names()))
    if (here / f"{name}.zip").exists():
        return
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        chat = SteppedChat("telegram", Site(folder, LocalMailbox(folder)))
        (folder / "seen.json").write_text(json.dumps(_a_morning(chat.sayso, chat), indent=1))
        assert sayso_command(chat.sayso.site, "backup", folder / "sayso.backup").status == 0
        chat.close()
        for unwanted in (folder / "sayso.yaml", folder / ".env", *folder.glob("state/*.lock")):
            unwanted.unlink()
        shutil.make_archive(str(here / name), "zip", folder)


def _a_morning(sayso, chat):
    """Something in each state that outlasts a restart."""
    owner, bot = sayso.owner, sayso.bot
    sayso.sent_reply()
    sayso.receive("Where is request 1043?", sender="ben@customer.example")
    sayso.receive("Where is my order?", sender="cleo@customer.example")
    sayso.receive("I am away.", sender="dan@customer.example", Auto_Submitted="auto-replied")
    owner.decide("reject", bot.draft(subject="Rejected"), {"note": "Too curt."})
    owner.decide("edit", bot.draft(subject="Edited"), {"message_text": "It leaves tomorrow."})
    terms = bot.upload(b"%PDF-1.7 terms").json()["sha256"]
    owner.approve(bot.draft(subject="Approved", attachments=[terms], key="first"))
    sayso.mailbox.deliver(mails.mail("Where is request 1044?", sender="eve@customer.example"))
    sayso.watch.read()
    card = chat.message("request 1043", button="Approve")
    return {
        "at": sayso.clock().isoformat(),
        "tokens": {"owner": owner.token, "bot": bot.token},
        "approvals": owner.cards(status=""),
        "mails": owner.mails(),
        "button": card.buttons["Approve"],
    }


if __name__ == "__main__":
    record(sys.argv[1])
