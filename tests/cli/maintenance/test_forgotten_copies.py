"""`sayso forget` in what is encoded, packed or set aside."""

import gzip
import io
from base64 import b64encode
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from sayso.cli.maintenance import person
from sayso.cli.maintenance.person import Person
from sayso.config import load_config
from sayso.gate.outcome import Unknown
from sayso.roles import Role
from tests.cli.maintenance.steps import (
    back_up,
    files_in,
    go_back_to,
    rows_of,
    still_stored,
    succeeds,
)
from tests.cli.maintenance.test_backup import elsewhere
from tests.cli.maintenance.test_erasure import BEN, BENS_QUESTION, send_a_file
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.mails import ADA, QUESTION, mail, raw_of


def zipped(content):
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("inside", content)
    return file.getvalue()


def pdf(address):
    """Compressed, and kerned in the middle of the address."""
    page = (writer := PdfWriter()).add_blank_page(300, 100)

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): each for key, each in values.items()})

    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = entries(Font=entries(F1=font))
    (text := DecodedStreamObject()).set_data(
        f"BT /F1 9 Tf 9 50 Td [(Bill to {address[:2]}) 8 ({address[2:]})] TJ ET".encode()
    )
    page.replace_contents(text.flate_encode())
    writer.write(file := io.BytesIO())
    return file.getvalue()


def attached(content):
    message = mail("See the file.", sender=BEN)
    message.add_attachment(content, "application", "octet-stream", filename="file")
    return raw_of(message)


def body(content, encoding, kind="text/plain"):
    head = f"From: {BEN}\r\nContent-Type: {kind}\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n"
    return head.encode() + content


def encoded(text):
    return b64encode(text.encode()).decode()


HIDING_PLACES = {
    "a table": lambda a: attached(f"name;mail\nAda;{a}\n".encode()),
    "a table in UTF-16": lambda a: attached(f"Ada\t{a}\r\n".encode("utf-16")),
    "JSON": lambda a: attached(f'{{"note": "Write to\\n{a}"}}'.encode()),
    "a calendar's folded line": lambda a: attached(f"ATTENDEE:mailto:{a[:9]}\r\n {a[9:]}".encode()),
    "a Word file": lambda a: attached(
        zipped(f"<w:p><w:t>Ada</w:t></w:p><w:t>{a[:5]}</w:t><w:t>{a[5:]}</w:t>".encode())
    ),
    "a gzip in a zip": lambda a: attached(zipped(gzip.compress(a.encode() + b" "))),
    "a PDF": lambda a: attached(pdf(a)),
    "a mail in a file": lambda a: attached(attached(a.encode())),
    "an encoded attached mail": lambda a: body(
        b64encode(raw_of(mail(sender=a))), "base64", "message/rfc822"
    ),
    "HTML in base64": lambda a: body(
        b64encode(f"<p hidden>{a.replace('@', '&#64;')}</p>".encode()), "base64", "text/html"
    ),
    "a soft line break": lambda a: body(f"{a[:6]}=\r\n{a[6:]}".encode(), "quoted-printable"),
    "an encoded header": lambda a: (
        f"From: {BEN}\r\nX-For: =?utf-8?b?{encoded(a)}?=\r\n\r\n.".encode()
    ),
    "a file's split name": lambda a: body(
        b"x", "7bit", f'text/csv; name*0="{a[:7]}"; name*1="{a[7:]}.csv"'
    ),
    "a data URI": lambda a: body(f'<a href="data:text/csv;base64,{encoded(a)}">'.encode(), "7bit"),
}


@pytest.fixture
def config(local_site):
    return load_config(local_site.config_file, Role.CONSOLE)


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_an_address_is_found_however_a_mail_holds_it(config, place):
    theirs, anothers = (HIDING_PLACES[place](each) for each in (ADA, f"gi{ADA}"))
    assert (Person(ADA, config).is_named_in(theirs), Person(ADA, config).is_named_in(anothers)) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("given", "same", "another"),
    [
        ("ada.lee@gmail.com", "AdaLee+shop@googlemail.com", "ada.leen@gmail.com"),
        ("ada@bücher.example", "ada@xn--bcher-kva.example", "ada@bucher.example"),
        ("ada@xn--bcher-kva.example", "ada@Bücher.example", "a.da@bücher.example"),
    ],
)
def test_another_spelling_of_the_same_mailbox_is_found(config, given, same, another):
    assert list(filter(Person(given, config).is_named_in, (same, another))) == [same]


def test_mails_and_files_that_hold_the_address_encoded_are_erased(sayso):
    for raw in (HIDING_PLACES["a PDF"](ADA), HIDING_PLACES["a table"](f"gi{ADA}")):
        sayso.mailbox.deliver(raw)
        sayso.run_desk()
        sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")
    send_a_file(sayso, zipped(ADA.encode()), "list.zip", recipient_id=BEN, subject="Quince")

    succeeds(sayso.site, "forget", ADA)

    rows = rows_of(sayso.site)
    assert [each["sender"] for each in sayso.owner.mails()] == ["", BEN]
    assert (len(rows["bodies"]), rows["files"], still_stored(sayso.site, "Quince")) == (1, [], [])


def test_what_cannot_be_searched_whole_is_counted_and_hides_nothing_beside_it(sayso, monkeypatch):
    monkeypatch.setattr(person, "MAX_UNPACKED_BYTES", 10_000)
    nested = b""
    for _ in range(person.MAX_DEPTH + 1):
        nested = gzip.compress(nested)
    for number, content in enumerate((zipped(bytes(20_000)), b"%PDF-1.7 cut short", nested)):
        sayso.bot.upload(content, f"{number}.bin")
    message = mail("Two files.", sender=BEN)
    for content in (b"PK\x03\x04 damaged", zipped(ADA.encode())):
        message.add_attachment(content, "application", "zip", filename="a.zip")

    result = sayso_command(sayso.site, "forget", ADA)

    assert (result.status, "too large to search: 3." in result.err) == (0, True)
    assert Person(ADA, sayso.services.config).is_named_in(raw_of(message))


def set_aside_with_all_that_can_wait(sayso, monkeypatch):
    backup = back_up(sayso)
    monkeypatch.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
    sayso.receive(f"{QUESTION} Quince")
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    sayso.receive("Hello? Damson", sender=BEN, Cc=ADA)
    sayso.receive(f"{BENS_QUESTION} Kumquat", sender=BEN)
    sayso.mailbox.deliver(mail("Not read yet. Medlar"))
    sayso.watch.read()
    for path in sayso.mailbox.inbox.glob("new/*"):
        path.unlink()
    go_back_to(sayso, backup)
    (folder,) = sayso.site.folder.glob("state/replaced-*")
    return folder


@both_databases
def test_a_person_is_erased_in_what_a_restore_set_aside_and_the_rest_is_kept(
    sayso, database_url, monkeypatch
):
    folder = set_aside_with_all_that_can_wait(sayso, monkeypatch)
    (folder / ".rewriting-killed").mkdir()

    assert "set aside: 1." in succeeds(sayso.site, "forget", ADA)

    (copy,) = (path for path in folder.iterdir() if path.name != "keys")
    site = elsewhere(sayso)
    assert copy.stat().st_mode & 0o777 == 0o600
    if database_url:
        succeeds(site, "restore", copy)
    else:
        folder.rename(site.folder / "state")
    assert still_stored(site, ADA, "Quince", "Damson", "Medlar", "Kumquat") == ["Kumquat"]
    succeeds(site, "audit", "verify")


def test_a_copy_that_cannot_be_opened_is_named_and_left_as_it_is(sayso):
    (folder := sayso.site.folder / "state/replaced-20260101-000000-0000").mkdir()
    (folder / "sayso.db").write_bytes(f"damaged {ADA}".encode() * 100)
    before = files_in(folder)

    result = sayso_command(sayso.site, "forget", ADA)

    assert (result.status, str(folder) in result.err, files_in(folder)) == (1, True, before)
