"""Delivery reports, standard or not, and what they say of the mail that caused them."""

import re

from sayso.mail.headers import message_ids
from sayso.mail.message import Bounce, Headers
from sayso.mail.mime import Part
from sayso.mail.phrases import any_phrase, asks_for_something, folded, speaks_as_a_customer
from sayso.mail.subjects import is_reply

_REPORT_BYTES = 100_000  # Of each part. The verdict and the returned headers come first.
_REPORT_PARTS = 20
_STATUS_TYPES = ("message/delivery-status", "message/global-delivery-status")

_DAEMON = re.compile(
    r"mailer[-_. ]?daemon|mail[-_.]?daemon|mdaemon\b|mail[-_.]?delivery(?:sub)?system", re.I
)
_DAEMON_NAME = re.compile(r"mail delivery (?:sub)?system|mailer[- ]daemon", re.IGNORECASE)
_POSTMASTER = re.compile(r"post[-_.]?master|bounces?|microsoftexchange\w+", re.IGNORECASE)
_SUBJECT = re.compile(
    r"^\W{0,3}(?:undeliver|non[- ]?deliver|returned (?:e-?)?mail|failure (?:notice|delivery)"
    r"|(?:mail |e-?mail |message )?delivery (?:status|notification|fail|report|error|has failed"
    r"|delayed|problem)|mail (?:system error|failure|could not)|message (?:not delivered|delayed)"
    r"|(?:permanent )?delivery failure|warning: (?:message|could not)|delayed mail|unzustellbar"
    r"|nicht zustellbar|non remis|non distribuable|no se puede entregar|no entregado"
    r"|non recapitabile|mancato recapito|não é possível entregar|não entregue|onbestelbaar"
    r"|niet bezorgd|недоставлен|не удается доставить|配信(?:不能|エラー)|メール(?:送信)?エラー"
    r"|退信)",
    re.IGNORECASE,
)
_DELAY = re.compile(
    r"\bdelay|could not (?:be )?sen[dt] message for|verzöger|retard|retras|ritard|atras"
    r"|vertraagd",
    re.IGNORECASE,
)
_STILL_TRYING = re.compile(
    r"warning (?:message )?only|only a (?:temporary|warning)|not need to re-?send"
    r"|will (?:retry|be retried|(?:keep|continue) (?:trying|to try))|has been delayed",
    re.IGNORECASE,
)
_SERVER_OUTPUT = re.compile(
    r"\b[45]\d\d[ -]#?[45]\.\d{1,3}\.\d|^[> ]{0,9}(?:Received: from|Final-Recipient:|<<< [45]\d\d)"
    r"|\b(?:host|server|smtp)\b[^\n]{0,80}(?:said|error|response|returned):?\s{1,9}'?[45]\d\d\b"
    r"|\b55\d[ -]{1,3}(?:user|mailbox|no such|unknown|requested)"
    r"|\buser unknown\b|\bunknown user\b|\bRCPT TO:",
    re.IGNORECASE | re.MULTILINE,
)
_PARCEL = any_phrase(
    r"parcel|package|shipment|order\b|paket|sendung|colis|paquete|pacco|spedizione|encomenda",
    r"pakket|zending",
)
_ADDRESS = r"[\w.+'=-]{1,100}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_ANY_ADDRESS = re.compile(rf"(?<![\w.+'=-]){_ADDRESS}")
_LISTED_RECIPIENT = re.compile(rf"^\W{{0,9}}{_ADDRESS}(?:[>:]|$)", re.MULTILINE)
_STATUS = re.compile(r"(?<![\d.])[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)")
_RETURNED_ID = re.compile(
    r"^[> \t]{0,9}(?:x-)?(?:[a-z-]{0,20}original-)?message-id:\s{0,20}(\S{1,997})",
    re.IGNORECASE | re.MULTILINE,
)
_RETURNED_HEADERS = re.compile(r"^[> ]{0,9}(?:Received|Return-Path|From|Message-ID):", re.I | re.M)


def read_bounce(root: Part, headers: Headers, own_text: str, *, forwarded: bool) -> Bounce | None:
    """Read a mail server's delivery report. None for any other mail.

    A bounce that a person forwards, to ask about it, is not a report.
    """
    report_type = root.parameter("report-type")
    if report_type and not report_type.endswith("delivery-status"):
        return None
    if report_type or "x-failed-recipients" in root or _is_daemon(root, headers):
        return _details(root, headers, _report_text(root))
    if forwarded and _has_author(headers) and not has_null_return_path(root):
        return None
    report = _report_text(root)
    has_status = any(part.content_type in _STATUS_TYPES for part in root.parts())
    if has_status or _reads_as_bounce(root, headers, report, own_text):
        return _details(root, headers, report)
    return None


def has_null_return_path(root: Part) -> bool:
    """Whether the envelope's sender is empty or a mailer daemon."""
    path = root.first("return-path").replace(" ", "")
    return path == "<>" or bool(_DAEMON.match(path.lstrip("<")))


def _is_daemon(root: Part, headers: Headers) -> bool:
    if not headers.sender.address:  # Such as "Mail Delivery System <>".
        written = root.text("from").lstrip('"<')
        return bool(_DAEMON.match(written) or _DAEMON_NAME.match(written))
    return bool(
        _DAEMON.match(headers.sender.local_part) or _DAEMON_NAME.fullmatch(headers.sender.name)
    )


def _is_postmaster(headers: Headers) -> bool:
    local_part = headers.sender.local_part
    return not local_part or bool(_POSTMASTER.fullmatch(local_part))


def _has_author(headers: Headers) -> bool:
    return not _is_postmaster(headers) and not _SUBJECT.match(headers.subject)


def _reads_as_bounce(root: Part, headers: Headers, report: str, own_text: str) -> bool:
    """Whether a mail without the standard marks is a bounce all the same.

    It takes two signs, since a customer may write "Delivery failed" or send from postmaster@.
    """
    is_titled = bool(_SUBJECT.match(headers.subject))
    is_postmasters = bool(headers.sender.address) and _is_postmaster(headers)
    has_null_path = has_null_return_path(root)
    signs = sum((is_titled, is_postmasters, has_null_path))
    if not signs:
        return False
    has_server_output = bool(_SERVER_OUTPUT.search(report))
    if not has_server_output:
        # A carrier gives its notice the same title.
        return signs >= 2 and (is_reply(headers) or not _PARCEL.search(folded(own_text)))
    if has_null_path:
        return True
    # Nothing but words is left, and a customer may quote those.
    words = _above_returned_mail(own_text)
    if is_postmasters:
        return not speaks_as_a_customer(words)
    has_layout = _RETURNED_HEADERS.search(report) or _LISTED_RECIPIENT.search(report)
    return bool(has_layout or "auto-submitted" in root) and not asks_for_something(words)


def _above_returned_mail(text: str) -> str:
    returned = _RETURNED_HEADERS.search(text)
    return text[: returned.start()] if returned and returned.start() else text


def _report_text(root: Part) -> str:
    leaves = [part for part in root.parts() if not part.children]
    return "\n\n".join(map(_beginning, leaves[:_REPORT_PARTS]))


def _beginning(part: Part) -> str:
    if not part.content_type.startswith(("text/", "message/")):
        return ""
    return part.body_text(_REPORT_BYTES)


def _details(root: Part, headers: Headers, report: str) -> Bounce:
    verdict = _above_returned_mail(report)  # The returned mail may say anything.
    entries = _recipient_entries(report)
    failures = [entry for entry in entries if entry["action"].startswith(("fail", "expired"))]
    entries = failures or entries
    # After "Undeliverable:" comes our own subject, which may speak of a delay.
    title = re.sub(r"(?i)(warning|notification|status):", r"\1", headers.subject).partition(":")[0]
    is_delay = _DELAY.search(title) or _STILL_TRYING.search(verdict)
    status = _STATUS.search(" ".join([*(entry.get("status", "") for entry in entries), verdict]))
    named = " ".join(entry.get("final-recipient", "") for entry in entries)
    return Bounce(
        failed=bool(failures) if entries else not is_delay,
        message_ids=_reported_ids(headers, report),
        recipients=_recipients(named.strip() or root.text("x-failed-recipients"))
        or tuple(each for each in _recipients(verdict) if not _is_party(each, headers)),
        status=status[0] if status else "",
    )


def _recipient_entries(report: str) -> list[dict[str, str]]:
    """The per-recipient paragraphs of RFC 3464, wherever they stand."""
    entries = []
    for paragraph in report.lower().split("\n\n"):
        pairs = (line.partition(":") for line in paragraph.split("\n"))
        entry = {name.strip(): value.strip() for name, _, value in pairs}
        if "action" in entry and ("final-recipient" in entry or "status" in entry):
            entries.append(entry)
    return entries


def _reported_ids(headers: Headers, report: str) -> tuple[str, ...]:
    """The ids of the mail that bounced.

    Only the last of References counts, since the others name replies that did arrive.
    """
    returned = [each for value in _RETURNED_ID.findall(report) for each in message_ids(value)]
    ids = dict.fromkeys([*returned, *(headers.in_reply_to or headers.references[-1:])])
    return tuple(ids)


def _recipients(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_ANY_ADDRESS.findall(text.lower())))


def _is_party(address: str, headers: Headers) -> bool:
    is_ours = any(address == each.address for each in (headers.sender, *headers.to))
    return is_ours or bool(_POSTMASTER.fullmatch(address.partition("@")[0]))
