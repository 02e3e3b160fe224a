"""The costliest mails we know, read under a memory cap: python -m tests.limits.worst_mails [NAME]

Prints one JSON line for each: what became of it, its processor time and its peak memory.
"""

import json
import os
import resource
import sys
import time

from sayso.desk.ids import IdShapes, find_ids
from sayso.mail.body import MAX_TEXT_BYTES
from sayso.mail.headers import fingerprint, read_headers
from sayso.mail.html import MAX_CHARACTERS, MAX_HTML_NESTING, MAX_HTML_TAGS, MAX_LINES
from sayso.mail.message import UnreadableMail
from sayso.mail.mime import (
    MAX_HEADER_BYTES,
    MAX_LINES_BY_DEPTH,
    MAX_NESTING,
    MAX_PARAMETER_BYTES,
    MAX_PARTS,
    MAX_RAW_LINES,
)
from tests.mail.samples import file, html, mail, multipart, part, plain, read

MEMORY_CAP = 512 * 1024**2
FULL = 25 * 1024**2 - 100_000
MARKUP = MAX_TEXT_BYTES - 1_000
TEXT = MAX_CHARACTERS - 1_000
FRAGMENTS = MAX_RAW_LINES - 20
HEADER = MAX_HEADER_BYTES - 1_000
TAGS = MAX_HTML_TAGS - 100
OPENING = "On 14/12/2026 09:12, Shop <help@shop.example> wrote:\n"
HTML = "text/html; charset=utf-8"


def fill(unit, size=FULL):
    return unit * (size // len(unit if isinstance(unit, bytes) else unit.encode()))


def lines(line):
    return f"{line}\n" * min(MAX_LINES - 10, TEXT // len(f"{line}\n".encode()))


def words(size=TEXT):
    return " ".join(f"w{number:x}" for number in range(size // 7))


def nested(depth, inner):
    for level in range(depth):
        head = b'Content-Type: multipart/mixed; boundary="b%d"\n\n--b%d\n' % (level, level)
        inner = head + inner
    return b"From: ada@home.example\n" + inner


def encoded(body, encoding):
    return mail(body, Content_Type="application/pdf", Content_Transfer_Encoding=encoding)


def styled(selectors):
    return f"<style>{selectors}{{color:#fff;display:block;width:9px;top:1px}}</style>"


PAST_A_LIMIT = {
    "tiny parts": lambda: mail(fill(b"--b\n\na\n"), Content_Type="multipart/mixed; boundary=b"),
    "nested parts": lambda: nested(MAX_NESTING + 1, fill(b"\n--b")),
    "deep and long": lambda: nested(MAX_NESTING, b"\n--b" * (FRAGMENTS // 2)),
    "declarations": lambda: mail(f'<p style="{fill("a:;", MARKUP)}">a', Content_Type=HTML),
    "nested CSS": lambda: mail(f'<p style="color:{fill("(", TEXT)}">a', Content_Type=HTML),
    "nested HTML": lambda: mail(fill(b"<div>"), Content_Type=HTML),
    "header lines": lambda: b"From: ada@home.example\n" + fill(b"a:\n"),
    "quoted lines": lambda: mail(fill(b"> a\r\n")),
    "empty lines": lambda: mail(b"a" + fill(b"\r\n")),
    "digits": lambda: mail(fill(b"1042 ")),
    "pasted pictures": lambda: mail(fill(b";base64," + b"A" * 200 + b"."), Content_Type=HTML),
    "spaces as a picture": lambda: mail(b"a;base64," + fill(b"1042 ")),
    "lines as a picture": lambda: mail(b"<pre>;base64," + fill(b"a\n"), Content_Type=HTML),
    "base64 in crumbs": lambda: encoded(fill(b"QQ=\n"), "base64"),
    "padded soft breaks": lambda: encoded(fill(b"a= \n"), "quoted-printable"),
    "uuencode in crumbs": lambda: encoded(b"begin 644 a\n" + fill(b"!a\n"), "x-uuencode"),
    "closing delimiters": lambda: mail(fill(b"--b--\n"), Content_Type="multipart/x; boundary=b"),
}
WITHIN_THE_LIMITS = {
    "base64": lambda: multipart("mixed", plain("Hi"), file(bytes(18_000_000), "image/png")),
    "padded base64": lambda: encoded((b"Q" * 22 + b"=\n") * FRAGMENTS, "base64"),
    "base64 and junk": lambda: encoded(fill(b"QQ!"), "base64"),
    "quoted-printable": lambda: encoded((b"a" * 22 + b"= \n") * FRAGMENTS, "quoted-printable"),
    "uuencode": lambda: encoded(b"begin 644 a\n" + b"!a\n" * FRAGMENTS, "x-uuencode"),
    "deepest parts": lambda: nested(
        MAX_NESTING, b"Content-Type: a/b\n\n" + b"\n--b" * (MAX_LINES_BY_DEPTH // MAX_NESTING - 200)
    ),
    "most parameters": lambda: multipart(
        "mixed", *[part("a", Content_Type='a/b; c="' + ";" * (MAX_PARAMETER_BYTES - 10))] * 240
    ),
    "most comments": lambda: mail(From=fill("(a)", 7_900), To=fill("(a)", HEADER - 8_000)),
    "unclosed words": lambda: mail(Subject=fill("=?a?q?", HEADER)),
    "longest notice": lambda: mail(fill("respond by card ", TEXT), From="no-reply@a.example"),
    "most quoted sentences": lambda: mail(OPENING + lines("> É a b. A b c. A b c. A b c. A b c.")),
    "most parts": lambda: multipart("mixed", *[html("<p>Hi 1042")] * (MAX_PARTS - 1)),
    "parts with no charset": lambda: multipart(
        "mixed", *[part(bytes(range(160, 255)) * 5, X="y")] * (MAX_PARTS - 1)
    ),
    "most header lines": lambda: fill(b"to:a@b\n", HEADER) + mail(),
    "most addresses": lambda: mail(To=fill("a@b,", HEADER)),
    "longest name": lambda: mail(From=fill("a ", HEADER) + "<ada@home.example>"),
    "longest subject": lambda: mail(Subject=fill("1042 ", HEADER)),
    "encoded subject": lambda: mail(Subject=fill("=?a?q?=ff?==?b?q?a?=", HEADER)),
    "longest verdict": lambda: mail(Authentication_Results=fill(";", HEADER)),
    "most tags": lambda: mail('<img style="width:1px">a' * TAGS, Content_Type=HTML),
    "deepest HTML": lambda: mail(
        "<blockquote>" * (MAX_HTML_NESTING - 9) + "<i>a</i>" * (TAGS // 2 - 500), Content_Type=HTML
    ),
    "most classes": lambda: mail(
        styled(".a") + f'<p class="{fill("ab ", MARKUP)}">a', Content_Type=HTML
    ),
    "most rules": lambda: mail(styled(words().replace(" ", ",")), Content_Type=HTML),
    "most attributes": lambda: mail(f"<p {words(MARKUP)}>a", Content_Type=HTML),
    "most entities": lambda: mail(b"&lt;" * TEXT, Content_Type=HTML),
    "most declarations": lambda: mail(f'<p style="{fill("a:;", TEXT)}">a', Content_Type=HTML),
    "largest picture": lambda: mail(
        b'<img src="data:image/png;base64,' + fill(b"AAAA") + b'">', Content_Type=HTML
    ),
    "most quoted lines": lambda: mail(OPENING + lines("> > it is packed and leaves today, Ada")),
    "most openings": lambda: mail(lines(f"> {OPENING.strip()}")),
    "near openings": lambda: mail(lines("On 1 May 2026 a b wrote")),
    "glued openings": lambda: mail(lines("a@b wrote: " * 4)),
    "most labels": lambda: mail(lines("To: a@b 1To: 1To: 1To: 1To: 1To: 1To: 1To:")),
    "most numbers": lambda: mail(fill("1042 ", TEXT)),
    "most digits": lambda: mail(fill("1 ", TEXT)),
    "one number": lambda: mail(fill("1", TEXT)),
    "most codes": lambda: mail(words()),
    "two texts": lambda: multipart(
        "alternative", plain(words(TEXT // 2)), html(words(TEXT // 2).replace("w", "v"))
    ),
    "quote to compare": lambda: mail(f"{OPENING}> {words()}"),
    "longest bounce": lambda: multipart(
        "report", *[plain(fill("a@b.c ", min(100_000, TEXT // 20)))] * 20, From="mailer-daemon@a"
    ),
}
MAILS = PAST_A_LIMIT | WITHIN_THE_LIMITS


def outcome_of(raw, earlier_texts):
    """Does all that the server does with a mail's bytes."""
    fingerprint(raw)
    read_headers(raw)
    try:
        found = read(raw, earlier_texts=earlier_texts)
    except UnreadableMail as error:
        return str(error)
    find_ids(found.headers.subject, found.text, IdShapes.learn(["1042"]), "1042".__eq__)
    return "read"


def measure(name):
    raw = MAILS[name]()
    earlier_texts = (words(), *[words(50_000)] * 10) if name == "quote to compare" else ()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    started = time.process_time()
    try:
        outcome = outcome_of(raw, earlier_texts)
    except MemoryError:
        outcome = "out of memory"
    seconds = round(time.process_time() - started, 2)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"mail": name, "outcome": outcome, "seconds": seconds, "megabytes": megabytes}


def main(names):
    for name in names:
        if os.fork() == 0:  # So that each has its own peak.
            print(json.dumps(measure(name)), flush=True)
            os._exit(0)
        if os.wait()[1]:
            print(json.dumps({"mail": name, "outcome": "killed"}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or MAILS)
