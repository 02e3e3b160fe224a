import io
import mailbox
import tracemalloc
import zipfile

import pytest

from sayso.cli.backtest import mail_files
from sayso.cli.backtest.mail_files import mails_in
from tests.cli.backtest.steps import answered, asked, backtest, on, run, save_mbox, subjects
from tests.support.mails import raw_of

TAKEOUT = b"From 1790123456789012345@xxx Wed Mar 20 12:00:00 +0000 2024"
OTHER_ADDRESS = "sam@elsewhere.example"  # Only its folder says that a mail from here is ours.


@pytest.mark.parametrize(
    ("sent", "others"),
    [
        ("Sent,Trash", ["Spam,Unread", "Trash", "Drafts"]),
        ("Gesendet", ["Spam", "Papierkorb", "=?UTF-8?Q?Entw=C3=BCrfe?="]),
    ],
)
def test_a_takeout_is_sorted_by_its_labels(local_site, sent, others):
    question = asked(subject="Archived", X_Gmail_Labels='Archived,"Spam, not really"')
    reply = answered(question, sender=OTHER_ADDRESS, X_Gmail_Labels=sent)
    left_out = [asked(X_Gmail_Labels=labels) for labels in others]
    path = local_site.folder / "All mail Including Spam and Trash.mbox"

    found = backtest(local_site, save_mbox(path, reply, *left_out, question, separator=TAKEOUT))

    assert (subjects(found), found["left_out"]["discarded"]) == (["Archived"], 3)
    assert found["mails"][0]["reply"]["sender"] == OTHER_ADDRESS
    assert not (local_site.folder / "state").exists()


def as_thunderbird(root, name, mail):
    save_mbox(root / name, mail, asked(X_Mozilla_Status="0009") if name == "Inbox" else mail)
    (root / f"{name}.msf").write_text("// <!-- <mdb:mork:z v='1.4'/> -->")


def as_apple_export(root, name, mail):
    save_mbox(root / f"{name}.mbox" / "mbox", mail)
    (root / f"{name}.mbox" / "table_of_contents").write_bytes(b"\0\r\xbb\xa0")


def as_apple_store(root, name, mail):
    folder, raw = root / f"{name}.mbox" / "Data" / "Messages", raw_of(mail)
    folder.mkdir(parents=True)
    (folder / "1.emlx").write_bytes(b"%d   \n%s<?xml?><plist>Refund me</plist>" % (len(raw), raw))


def as_eml_files(root, name, mail):
    (root / name).mkdir(parents=True)
    (root / name / "1.eml").write_bytes(raw_of(mail))


def as_maildir(root, name, mail):
    inbox = mailbox.Maildir(root)
    (inbox if name == "Inbox" else inbox.add_folder(name)).add(raw_of(mail))


@pytest.mark.parametrize(
    "save", [as_thunderbird, as_apple_export, as_apple_store, as_eml_files, as_maildir]
)
def test_a_clients_folders_are_told_by_their_names(local_site, save):
    root, question = local_site.folder / "Trash" / "export", asked()
    root.parent.mkdir()
    save(root, "Inbox", question)
    save(root, "Sent Messages", answered(question, sender=OTHER_ADDRESS))
    save(root, "Drafts", answered(question, "Never sent.", Date=on(hours=1)))
    save(root, "Junk", asked())

    (mail,) = backtest(local_site, root)["mails"]

    assert (mail["outcome"], mail["reply"]["text"]) == ("draft", "It ships on Monday.")


def test_inbox_and_sent_may_be_separate_files(local_site):
    question = asked()
    inbox = save_mbox(local_site.folder / "a" / "Inbox", question)
    sent = save_mbox(local_site.folder / "b" / "Sent.mbox", answered(question))

    assert backtest(local_site, inbox, sent, inbox)["mails"][0]["reply"]["place"] == f"{sent}#1"


def test_the_days_of_an_old_export_end_with_its_newest_incoming_mail(local_site):
    received = f"from customer.example by shop.example; {on(-1)}"
    export = save_mbox(
        local_site.folder / "export.mbox",
        asked(subject="Too old", Date=on(-6)),
        asked(subject="Newest", Date=on()),
        asked(subject="Wrong clock", Date=on(-900), Received=received),
        asked(subject="From the future", Date=on(9000)),
        asked(subject="Spam", Date=on(60), X_Gmail_Labels="Spam"),
        answered(asked(), Date=on(60), X_Gmail_Labels="Sent"),
        asked(subject="Oldest", Date=on(-4)),
    )

    found = backtest(local_site, export, "--days", 5)

    assert subjects(found) == ["From the future", "Newest", "Oldest", "Wrong clock"]
    said = "The 5 days up to the export's newest incoming mail: 15 Mar 2024 to 20 Mar 2024."
    assert said in run(local_site, export, "--days", 5).out


def test_a_mail_over_the_size_limit_is_a_stop(local_site):
    local_site.configure(limits={"mail_megabytes": 0.01})
    export = save_mbox(local_site.folder / "export", asked("x\n" * 9000), asked(Date=on(5)))

    assert [m["reasons"] for m in backtest(local_site, export)["mails"]] == [["too_large"], []]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "separator", [TAKEOUT, b"From - Wed Mar  6 12:00:00 2024", b"From ", b"From ada@x.example"]
)
def test_an_mbox_is_split_only_at_its_separators_wherever_a_block_ends(
    monkeypatch, separator, newline
):
    body = b"Subject: x\n\nFrom here on\n\nFrom 9:00 to 17:00\nPhone: 1\n" + b"y" * 900 + b"\n"
    data = b"\xef\xbb\xbf" + (b"%s\n%s" % (separator, body) * 9).replace(b"\n", newline)

    for size in range(990, 1090):
        monkeypatch.setattr(mail_files, "BLOCK_BYTES", size)
        mails = [data[start:end] for start, end, _ in mail_files.mbox_spans(io.BytesIO(data))]
        assert mails == [body.replace(b"\n", newline)] * 9


def test_an_mbox_with_one_endless_line_is_read_in_little_memory(tmp_path):
    with (tmp_path / "export").open("wb") as file:
        file.write(TAKEOUT + b"\nSubject: First\n\n")
        file.seek(60_000_000)
        file.write(b"\n" + TAKEOUT + b"\nSubject: Second\n\n>From me\n")

    tracemalloc.start()
    (_, first), (_, second) = mails_in([tmp_path / "export"], 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (len(first), second) == (100, b"Subject: Second\n\nFrom me\n")
    assert peak < 10_000_000


def test_what_is_no_export_is_refused_with_the_fix(local_site):
    folder = local_site.folder
    zipfile.ZipFile(folder / "takeout.zip", "w").close()
    (folder / "empty").mkdir()

    for arguments, words in [
        ([folder / "takeout.zip"], "Unpack a .zip"),
        ([local_site.records_file], "neither an mbox file nor a mail"),
        ([local_site.config_file], "neither an mbox file nor a mail"),
        ([folder / "empty"], "holds no mail"),
        ([save_mbox(folder / "failed.mbox")], "holds no mail"),
        ([folder / "missing"], "There is no file or folder"),
        ([folder / "inbox", "--folder", "Done"], "--folder is for a connected mailbox"),
        (["--days", 0], "--days"),
    ]:
        result = run(local_site, *arguments)
        assert (result.status, words in result.err) == (2, True), result.err
    assert not (folder / "report.html").exists()
