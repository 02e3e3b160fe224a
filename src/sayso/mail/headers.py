"""What a mail's headers tell: its parties, its fingerprint, a group that relayed it, and DMARC.

Nothing here raises on malformed headers.
"""

import hashlib
import re
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from sayso.mail.addresses import ascii_domain, domain_of, parse_addresses
from sayso.mail.message import Address, Authentication, Headers, MailboxContext
from sayso.mail.mime import MAX_HEADER_BYTES, Fields, read_fields, with_plain_newlines

MAX_SUBJECT_CHARS = 1_000  # More than a reply may have, so a mail with a cut subject stops.

# The fields that the author's client writes. Servers add the others on the way.
_AUTHORED_FIELDS = b"message-id date from reply-to to cc subject in-reply-to".split()
_FIELD = re.compile(rb"^([!-9;-~]{1,200})[ \t]*:", re.MULTILINE)
_STRAY_LINE = re.compile(rb"\A[ \t]|^(?![ \t]|[!-9;-~]{1,200}[ \t]*:)", re.MULTILINE)
_WELL_KNOWN_FIELD = re.compile(
    rb"^(?:from|to|subject|date|message-id|mime-version|content-[a-z-]{1,30}|x-[a-z-]{1,60}):",
    re.IGNORECASE | re.MULTILINE,
)
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,995}>")
_BARE_MESSAGE_ID = re.compile(r"[!-;=?A-~]{1,500}@[!-;=?-~]{1,490}")

_GROUP_FIELDS = ("list-post", "mailing-list", "x-beenthere", "x-mailing-list")
_ORIGINAL_SENDER_FIELDS = ("x-original-from", "x-original-sender", "x-mailfrom")

_UNNAMED_SERVER = "(unnamed)"
_MICROSOFT_SERVERS = {_UNNAMED_SERVER, "mx.microsoft.com"}
_AUTH_RESULTS_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"?|[();]|[^\\"();]++')
_DMARC = re.compile(r"dmarc(?:/\d)?=(\w+)")
_FROM_DOMAIN = re.compile(r'\sheader\.from="?(?:[^\s@]*+@)?([^\s"]+)')


def read_headers(raw: bytes) -> Headers:
    """The decoded headers. What is missing or malformed comes back empty."""
    return headers_from(read_fields(raw))


def fingerprint(raw: bytes) -> str:
    """A digest that two deliveries of one mail share, and two different mails do not.

    Digests are stored, so this reads the bytes itself: no parser's release may change one.
    """
    data = with_plain_newlines(raw)
    head = data[: MAX_HEADER_BYTES + 1].partition(b"\n\n")[0][:MAX_HEADER_BYTES]
    body_start = len(head) + 2
    last_known = max((field.start() for field in _WELL_KNOWN_FIELD.finditer(head)), default=0)
    if stray := _STRAY_LINE.search(head, last_known):  # A body without its blank line.
        head, body_start = head[: stray.start()], stray.start()
    pieces = _FIELD.split(head)
    fields = list(zip(map(bytes.lower, pieces[1::2]), pieces[2::2], strict=True))
    digest = hashlib.sha256()
    for name in _AUTHORED_FIELDS:
        for value in (value for each, value in fields if each == name):
            digest.update(b"%s:%s\n" % (name, b" ".join(value.split())))
    digest.update(b"\n" + data[body_start:].rstrip(b"\r\n"))
    return digest.hexdigest()


def headers_from(fields: Fields) -> Headers:
    """Decode the fields that Sayso uses."""
    return Headers(
        sender=sole_address(fields, "from"),
        reply_to=_addresses(fields, "reply-to", strict=True),
        to=_addresses(fields, "to"),
        cc=_addresses(fields, "cc"),
        subject=split_subject(fields)[0],
        message_id=next(iter(message_ids(fields.text("message-id"))), None),
        in_reply_to=message_ids(fields.text("in-reply-to")),
        references=message_ids(fields.text("references")),
        date=_date(fields.text("date")),
    )


def split_subject(fields: Fields) -> tuple[str, str]:
    """The subject as far as it is kept, and the words that are left over."""
    subject = fields.text("subject")
    if len(subject) <= MAX_SUBJECT_CHARS:
        return subject, ""
    start = subject[: MAX_SUBJECT_CHARS - 1]
    last_word = start.rfind(" ") + 1  # It is repeated, since the cut may fall inside it.
    return f"{start}…", f"…{subject[last_word:]}"


def arrival_of(fields: Fields) -> datetime | None:
    """When the mail arrived, by its last server's clock or else by its Date."""
    return _date(fields.first("received").rpartition(";")[2]) or _date(fields.text("date"))


def sole_address(fields: Fields, name: str) -> Address:
    """The one address in a field.

    Empty if there are several, since the server may have checked one while we read another.
    """
    values = fields.all(name)
    addresses = parse_addresses(values[0]) if len(values) == 1 else ()
    return addresses[0] if len(addresses) == 1 else Address("")


def message_ids(value: str) -> tuple[str, ...]:
    """The message ids in a header's value, each in angle brackets."""
    if _BARE_MESSAGE_ID.fullmatch(value):
        return (f"<{value}>",)
    # Some servers fold in the middle of a long id.
    return tuple(dict.fromkeys(_MESSAGE_ID.findall(value.replace(" ", ""))))


def is_from_own_group(fields: Fields, context: MailboxContext) -> bool:
    """Whether the business's own group passed the mail on.

    A group's List-Id is its address with a dot for the "@", or another name in its domain.
    """
    list_id = fields.first("list-id").lower().rpartition("<")[2].strip("> ").replace("@", ".")
    named = " ".join(fields.first(name) for name in _GROUP_FIELDS).lower()
    addresses = set(re.split(r"[\s<>:;,?]+", named))
    for own in map(str.lower, context.own_addresses):
        is_shared_host = domain_of(own) == "googlegroups.com"
        if own in addresses or list_id == own.replace("@", "."):
            return True
        if list_id.endswith(f".{domain_of(own)}") and not is_shared_host:
            return True
    return False


def as_sent_to_group(headers: Headers, fields: Fields, context: MailboxContext) -> Headers:
    """Restore the customer's From and Reply-To, which our group replaces with itself."""
    reply_to = tuple(each for each in headers.reply_to if not context.owns(each.address))
    sender = headers.sender
    if context.owns(sender.address):
        recorded = [sole_address(fields, name) for name in _ORIGINAL_SENDER_FIELDS]
        if " via " in sender.name and len(reply_to) == 1:
            recorded.append(Address(reply_to[0].address, reply_to[0].name))
        sender = next((each for each in recorded if each.address), sender)
    return replace(headers, sender=sender, reply_to=reply_to)


def read_authentication(fields: Fields, sender: str, context: MailboxContext) -> Authentication:
    """The receiving server's verdict on DMARC.

    Any sender can write an Authentication-Results header, but only our server can write the
    topmost. So only that one can pass a mail.
    """
    topmost, *lower = map(_clauses, fields.all("authentication-results") or [""])
    server, trusted = _server(topmost), _trusted_servers(context)
    # Each filter of a server adds its own header. A failure can only stop a mail, so it counts.
    ours = {server, *trusted, *map(domain_of, context.own_addresses)}
    also_ours = [each for each in lower if _is_one_of(_server(each), ours)]
    # A group checks the customer's mail, and then sends it on under its own name.
    before_group = _clauses(fields.first("x-original-authentication-results"))
    for clauses in (topmost, *also_ours, before_group):
        if any(result == "fail" for result, _ in _dmarc_results(clauses)):
            return Authentication.FAIL
    if sender and server in trusted and _dmarc_results(topmost) == [("pass", domain_of(sender))]:
        return Authentication.PASS
    return Authentication.UNKNOWN


def topmost_results(fields: Fields) -> tuple[str, bool]:
    """The server that the topmost Authentication-Results names, and whether it judges DMARC."""
    clauses = _clauses(fields.first("authentication-results"))
    return _server(clauses), bool(_dmarc_results(clauses))


def _addresses(fields: Fields, name: str, *, strict: bool = False) -> tuple[Address, ...]:
    value = ", ".join(filter(None, fields.all(name)))
    return parse_addresses(value, strict=strict) if value else ()


def _date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value[:200])
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError, TypeError):
        return None


def _server(clauses: list[str]) -> str:
    """The server that wrote the header. Microsoft may leave its id out, and start at "spf="."""
    return (
        _UNNAMED_SERVER
        if clauses[0].startswith("spf=")
        else clauses[0].partition(" ")[0].strip('"')
    )


def _trusted_servers(context: MailboxContext) -> set[str]:
    configured = {context.authserv_id.lower()} if context.authserv_id else set()
    return configured | (_MICROSOFT_SERVERS if context.microsoft else set())


def _is_one_of(server: str, servers: set[str]) -> bool:
    """Whether it is among the servers, or in the same domain: mx2.host.example for mx1."""
    return _site(server) in map(_site, servers)


def _site(server: str) -> str:
    host = server.partition("/")[0]  # OpenDMARC can add the mail's queue id.
    return host.partition(".")[2] if host.count(".") > 1 else host


def _dmarc_results(clauses: list[str]) -> list[tuple[str, str]]:
    results = []
    for clause in clauses:
        if dmarc := _DMARC.match(clause):
            domain = _FROM_DOMAIN.search(clause)
            results.append((dmarc[1], ascii_domain(domain[1]) if domain else ""))
    return results


def _clauses(value: str) -> list[str]:
    """Split at semicolons outside comments and quotes, where servers echo the sender's text."""
    clauses: list[list[str]] = [[]]
    depth = 0
    for token in _AUTH_RESULTS_TOKEN.findall(value.lower()):
        if token in ("(", ")"):
            depth = depth + 1 if token == "(" else max(depth - 1, 0)
            clauses[-1].append(" ")
        elif depth == 0 and token == ";":
            clauses.append([])
        elif depth == 0:
            clauses[-1].append(token)
    return [re.sub(r" ?= ?", "=", " ".join("".join(each).split())) for each in clauses]
