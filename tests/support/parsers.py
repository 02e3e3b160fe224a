"""Each parser that we wrote, as a function of any bytes that raises only on a fault.

`bench/fuzz.py` and the quick tests of any input share them.
"""

import json
import tempfile
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from sayso.assistant.subject import wanted_subject
from sayso.cli.backtest.mail_files import mails_in
from sayso.config.load import Document
from sayso.desk.ids import IdShapes, find_ids
from sayso.desk.record import SourceUnavailable
from sayso.errors import ConfigError
from sayso.gate.refusal import Refusal
from sayso.mail.addresses import parse_addresses
from sayso.mail.headers import fingerprint, read_headers
from sayso.mail.html import TextBudget, render_html
from sayso.mail.message import UnreadableMail
from sayso.mail.quoting.insertions import EarlierMessages
from sayso.mail.quoting.reply_text import Parties, extract_reply_text
from sayso.processes.server.middleware import check_json
from sayso.records.rows import cells, dates, facts
from sayso.records.tables.delimited import Delimited, TextFile
from sayso.text import UNSTORABLE
from tests.mail.samples import SHOP, file, html, mail, multipart, part, plain, png, read

PACKED = "It is packed today."
REPLY = f"Hi\n\nOn 14/12/2026 09:12, Shop <help@shop.example> wrote:\n> {PACKED}"
OUTLOOK = "Hi\n-----Original Message-----\nFrom: a@b\nSent: 1 May 2026 9:12\nTo: c@d\nSubject: x\n"
MARKUP = '<style>.a{color:#fff}</style><p class="a">Hi<img src="cid:a" width="9"><blockquote>x'
REPORT = "Final-Recipient: rfc822; a@b.example\nAction: failed\nStatus: 5.1.1\n\nMessage-ID: <a@b>"
SYNTAX = [
    *(bytes([character]) for character in b"\0\x85\"'`<>()[]{}@:;,.=\\#&*-/ \t\n"),
    *(b"\r\n", b"\xed\xa0\x80", b"\xff\xfe", b"\x1b$B", b"%00", b"\n> ", b"\nFrom ", b"\n--"),
    *(each.encode() for each in "²٣１İßﬁ’‘“„€\u00a0\u0301\u200b\u2028\u3042"),
    *(b"&#1;", b"&#xD800;", b"=?utf-7?Q?+2AA-?=", b"=?utf-8?B?", b"?=", b"; charset=", b"*0*="),
    *(b"utf-16", b"utf-7", b"iso-2022-jp", b"base64", b"quoted-printable", b"x-uuencode"),
    *(b"format=flowed", b"text/enriched", b"<pre>", b"<!--", b"/*", b"rgba(", b"font-size:"),
    *(b" wrote:", b"order ", b"subject ", b"99999", b"<<: ", b"&a ", b"*a", b"? ", b"!!", b"\\U"),
]


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], None]
    seeds: list[bytes]


TARGETS: dict[str, Target] = {}


def target(*seeds):
    def register(run):
        encoded = [each.encode() if isinstance(each, str) else each for each in seeds]
        TARGETS[run.__name__.rstrip("_")] = Target(run, encoded)
        return run

    return register


def text_of(data):
    return data.decode(errors="replace")


def assert_storable(value):
    text = json.dumps(value, default=str, ensure_ascii=False)
    assert not UNSTORABLE.search(text.replace("\\\\", "").replace("\\u0000", "\0"))


@contextmanager
def saved(data):
    with tempfile.NamedTemporaryFile() as stream:
        stream.write(data)
        stream.flush()
        yield Path(stream.name)


@target(
    mail(Date="Mon, 14 Dec 2026 09:12:00 +0100", Subject="=?utf-8?B?w6k=?=", References="<a@b>")
)
def fields(data):
    assert_storable(asdict(read_headers(data)))
    assert len(fingerprint(data)) == 64


@target('"Lind, Ada" <ada@home.example> (at home), Team: =?utf-8?Q?B?= <b@c.example>, "d"@e;')
def addresses(data):
    assert_storable([asdict(each) for each in parse_addresses(text_of(data))])


@target(
    multipart(
        "mixed",
        multipart("alternative", plain(REPLY), html(MARKUP), build=part),
        file(png(9, 9), "image/png; name*=utf-8''a%20b", Content_ID="<a>"),
    ),
    mail("a=\n=C3=A9 \n", Content_Transfer_Encoding="quoted-printable"),
    mail("begin 644 a\n#86)C\n`\nend\n", Content_Transfer_Encoding="x-uuencode"),
    mail("a \n> b \n> c", Content_Type="text/plain; charset=gb2312; format=flowed; delsp=yes"),
)
def mime(data):
    context = {"own_addresses": frozenset({SHOP}), "authserv_id": "mx.example"}
    with suppress(UnreadableMail):
        assert_storable(asdict(read(data, earlier_texts=(PACKED,), **context)))


@target(MARKUP, '<table><td bgcolor=fff><pre>a\nb</pre><img src="data:image/gif;base64,R0lGODlh">')
def html_(data):
    mime(mail(data, Content_Type="text/html; charset=utf-8"))


@target("p,.a{color:rgb(1,2,3);font:1px/2 a} @media x{#b{display:none}} p{opacity:.0;left:-9em}")
def styles(data):
    css = text_of(data)
    with suppress(UnreadableMail):
        markup = f'<style>{css}</style><p class=a id=b style="{css}">Hi'
        assert_storable(render_html(markup, TextBudget()).text)


@target(REPLY, OUTLOOK, "See inline. Am 1. Mai 2026 um 09:12 schrieb A <a@b.de>:\n\n    Hi\nP.S. x")
def quotes(data):
    text = text_of(data)
    words = extract_reply_text(text, EarlierMessages([PACKED]), Parties(), is_reply=True).text
    assert text.strip() or not words


@target(REPORT, "<a@b.example>: host mx said: 550 5.1.1 user unknown\n\nReceived: from x")
def bounces(data):
    mime(mail(data, From="MAILER-DAEMON@mx.example"))
    mime(mail(data, Subject="Undeliverable: x"))


@target('mx.example; spf=pass (a; (b)) smtp.mailfrom="c;d"; dmarc=pass header.from=home.example')
def authentication(data):
    mime(b"Authentication-Results: " + data + b"\r\n" + mail())


@target("1042 SO-20417 AB12CD|Order #1042, so 20417 and 1043/1044; 12 Main Street, €1,200 in 2026")
def ids(data):
    known, _, text = text_of(data).partition("|")
    for shapes in (IdShapes.learn(known.split()), IdShapes.from_pattern(r"no (\d+)|[A-Z]{2}\d+")):
        for found in find_ids("", text, shapes, lambda key: key.endswith("2")):
            assert found.typed in text


@target("2026-12-14T09:12:00Z", "14.12.26", "Mon, 3rd of March 2026 at 9:12 pm", "46000.5")
def dates_(data):
    dates.order_shown_by([text_of(data)])
    for is_declared in (False, True):
        with suppress(dates.UnclearDate):
            dates.read_date(text_of(data), None, is_declared=is_declared)


@target("-€1.234,50", "1'234.5 kg", "1,234", "12,34,567")
def numbers_(data):
    facts.mark_shown_by([text_of(data)])
    with suppress(facts.UnclearNumber):
        facts.read_number(text_of(data), None)


@target('="0042"', "1042.0", "Ada <ada@home.example>; b@c.de/d@e.de, *@firm.example", "#N/A")
def cells_(data):
    text = text_of(data)
    assert_storable([cells.text_of(data), cells.record_id(text), sorted(cells.contacts_in(text))])


@target('id,status,email\n1042,"on its\nway",a@b.de\n', "sep=;\nx\nid;status;email;y\n1;a;b\n2")
def delimited(data):
    with suppress(SourceUnavailable):
        rows = Delimited(TextFile(data), ["id", "status", "email"], "The file")
        assert all(len(row) >= len(rows.header.names) for _, row in rows)


@target('a: &a {b: [1, "c\\n"], d: ~}\ne:\n  <<: *a\n  f: |\n    g\n')
def config(data):
    with saved(data) as path, suppress(ConfigError):
        json.dumps(Document(path).values)


@target("Find the mail with the subject 'The Smiths' order'.", "subject: “Hi” or `Ho`?")
def subject(data):
    if wanted := wanted_subject(text_of(data)):
        assert wanted.is_exactly(wanted.text)
        assert wanted.is_near(wanted.text)


@target(b"From a Mon\n" + mail(">From here") + b"\n\nFrom b Tue\n" + mail())
def mbox(data):
    with saved(data) as path:
        found = list(mails_in([path], 200))
    assert found
    assert all(len(raw) <= 200 for _, raw in found)


@target('{"a": [1, {"b": "]\\""}]}')
def request_json(data):
    with suppress(Refusal):
        check_json(data)
