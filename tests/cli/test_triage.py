import json
import mailbox

from tests.support.commands import sayso_command
from tests.support.mails import ADA, QUESTION, mail, raw_of
from tests.support.site import WAITING


def triage(site, *paths):
    result = sayso_command(site, "triage", *paths, "--json")
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_each_mail_gets_one_line_and_nothing_is_stored(local_site, language_model):
    folder = local_site.folder / "samples"
    folder.mkdir()
    (folder / "a.eml").write_bytes(raw_of(mail(sender=ADA.upper())))
    (folder / "b.eml").write_bytes(raw_of(mail(Auto_Submitted="auto-replied")))
    (folder / "c.EML").write_bytes(b"\0\1\2")
    (folder / "notes.txt").write_text("No mail.")

    question, robot, junk = triage(local_site, folder)

    assert WAITING in question.pop("draft")
    assert question == {
        "file": str(folder / "a.eml"),
        "outcome": "draft",
        "reasons": [],
        "note": None,
        "category": "status_request",
        "requests": ["status"],
        "sure": True,
        "playbooks": ["status"],
        "urgent": False,
        "spam": False,
        "guesses": [],
        "request_id": "1042",
        "sender": ADA,
        "subject": "My request",
        "text": QUESTION,
        "automated": False,
        "forwarded": False,
    }
    assert (robot["outcome"], robot["automated"], robot["category"]) == ("ignored", True, None)
    assert (junk["outcome"], junk["reasons"]) == ("manual_review", ["unreadable"])
    assert not (local_site.folder / "state").exists()


def test_maildirs_and_mbox_files_are_read(local_site, language_model):
    local_site.mailbox.deliver(mail(subject="In a Maildir"))
    mbox = mailbox.mbox(local_site.folder / "export")
    for subject in ("First", "Second"):
        mbox.add(mail(subject=subject).as_bytes().replace(b"\r\n", b"\n"))
    mbox.close()

    lines = triage(local_site, local_site.mailbox.inbox, local_site.folder / "export")

    assert [line["subject"] for line in lines] == ["In a Maildir", "First", "Second"]
    assert lines[2]["file"].endswith("export#2")


def test_triage_needs_no_password_and_says_its_verdict_in_words(local_site, language_model):
    imap = {"kind": "imap", "address": "help@shop.example", "password": "${NOT_SET}"}
    imap |= {"imap": "imaps://127.0.0.1:9", "smtp": "smtps://127.0.0.1:9"}
    local_site.configure(mailboxes={"support": imap})
    path = local_site.folder / "a.eml"
    path.write_bytes(raw_of(mail(sender="eve@elsewhere.example")))

    result = sayso_command(local_site, "triage", path)

    assert result.out.splitlines() == [
        f"{path}: manual_review (sender_not_authorized)",
        "    It looks like a status question.",
    ]


def test_a_stop_comes_with_its_requests_its_note_and_its_guesses(local_site, scripted):
    scripted.says("cancel", is_sure=False)
    local_site.configure(desk={"playbooks": {"status": {}, "cancel": {}}})
    local_site.change_record("1042", status="packed")
    path = local_site.folder / "a.eml"
    path.write_bytes(raw_of(mail("I may not need order 1042 after all.")))

    (stop,) = triage(local_site, path)

    assert (stop["requests"], stop["playbooks"], stop["urgent"]) == (["cancel"], [], True)
    assert [(each["requests"], each["request_id"]) for each in stop["guesses"]] == [
        (["cancel"], "1042")
    ]
    assert sayso_command(local_site, "triage", path).out.splitlines()[1:] == [
        "    It may be a cancellation. It is urgent.",
        "    One tap would answer it as a cancellation (1042).",
    ]
