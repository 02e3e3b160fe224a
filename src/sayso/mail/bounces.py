"""Delivery reports, standard or not, and what they say of the mail that caused them."""

import re

from sayso.mail.decoding import clean, decode_text
from sayso.mail.headers import message_ids
from sayso.mail.message import Bounce, Headers
from sayso.mail.mime import Part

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
_SERVER_TALK = re.compile(
    r"\b[45]\d\d[ -]#?[45]\.\d{1,3}\.\d|^[> ]{0,9}(?:Received: from|Final-Recipient:|<<< [45]\d\d)"
    r"|\b(?:host|server|smtp)\b[^\n]{0,80}(?:said|error|response|returned):?\s{1,9}'?[45]\d\d\b"
    r"|\b55\d[ -]{1,3}(?:user|mailbox|no such|unknown|requested)"
    r"|\buser unknown\b|\bunknown user\b|\bRCPT TO:",
    re.IGNORECASE | re.MULTILINE,
)
_ADDRESS = r"[\w.+'=-]{1,100}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_ANY_ADDRESS = re.compile(rf"(?<![\w.+'=-]){_ADDRESS}")
_STATUS = re.compile(r"(?<![\d.])[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)")
_RETURNED_ID = re.compile(
    r"^[> \t]{0,9}(?:x-)?(?:[a-z-]{0,20}original-)?message-id:\s{0,20}(\S{1,997})",
    re.IGNORECASE | re.MULTILINE,
)
_RETURNED_HEADERS = re.compile(r"^[> ]{0,9}(?:Received|Return-Path|From|Message-ID):", re.I | re.M)


def read_bounce(root: Part, headers: Headers, *, forwarded: bool) -> Bounce | None:
    """None unless a mail server wrote this. A person may forward a bounce to ask about it."""
    report_type = root.parameters.get("report-type", "").lower()
    if report_type and not report_type.endswith("delivery-status"):
        return None
    if report_type or "x-failed-recipients" in root.fields or _is_daemon(root, headers):
        return _details(root, headers, _report_text(root))
    if forwarded and _has_author(headers) and not has_null_return_path(root):
        return None
    report = _report_text(root)
    has_status = any(part.content_type in _STATUS_TYPES for part in root.walk())
    if has_status or _reads_as_bounce(root, headers, report):
        return _details(root, headers, report)
    return None


def _is_daemon(root: Part, headers: Headers) -> bool:
    local_part = headers.sender.local_part or root.fields.first("from").strip("<>")
    return bool(_DAEMON.match(local_part) or _DAEMON_NAME.fullmatch(headers.sender.name))


def _is_postmaster(headers: Headers) -> bool:
    local_part = headers.sender.local_part
    return not local_part or bool(_POSTMASTER.fullmatch(local_part))


def _has_author(headers: Headers) -> bool:
    return not _is_postmaster(headers) and not _SUBJECT.match(headers.subject)


def _reads_as_bounce(root: Part, headers: Headers, report: str) -> bool:
    """Two signs, since a customer may write "Delivery failed" or send from postmaster@."""
    signs = (
        _SUBJECT.match(headers.subject),
        headers.sender.address and _is_postmaster(headers),
        has_null_return_path(root),
    )
    found = sum(map(bool, signs))
    return found >= 2 or (found == 1 and bool(_SERVER_TALK.search(report)))


def has_null_return_path(root: Part) -> bool:
    path = root.fields.first("return-path").replace(" ", "")
    return path == "<>" or bool(_DAEMON.match(path.lstrip("<")))


def _report_text(root: Part) -> str:
    leaves = [part for part in root.walk() if not part.children]
    return "\n\n".join(map(_beginning, leaves[:_REPORT_PARTS]))


def _beginning(part: Part) -> str:
    if not part.content_type.startswith(("text/", "message/")):
        return ""
    return clean(decode_text(part.body[:_REPORT_BYTES], part.parameters.get("charset")))


def _details(root: Part, headers: Headers, report: str) -> Bounce:
    returned = _RETURNED_HEADERS.search(report)
    # The returned mail may say anything, so the verdict comes from the text above it.
    verdict = report[: returned.start()] if returned and returned.start() else report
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
        recipients=_recipients(named.strip() or root.fields.text("x-failed-recipients"))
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
    """Not all of References, which also names earlier replies that did arrive."""
    returned = [each for value in _RETURNED_ID.findall(report) for each in message_ids(value)]
    ids = dict.fromkeys([*returned, *(headers.in_reply_to or headers.references[-1:])])
    return tuple(ids)


def _recipients(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_ANY_ADDRESS.findall(text.lower())))


def _is_party(address: str, headers: Headers) -> bool:
    is_ours = any(address == each.address for each in (headers.sender, *headers.to))
    return is_ours or bool(_POSTMASTER.fullmatch(address.partition("@")[0]))
