"""Sends over SMTP, one command at a time, since the stage tells NotSent from Unknown."""

import base64
import re
import smtplib
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import timedelta

from sayso.channels import email
from sayso.channels.imap import Endpoint, Settings, filing, session
from sayso.channels.imap.session import Session
from sayso.channels.mailbox import MailboxDown
from sayso.channels.sign_ins import signing_in
from sayso.gate.outcome import CLAIM_LOST, NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.mail.compose import Letter
from sayso.net.oauth.app import TokenStore

# Time for a server that files its own copy to do so, before we look for it.
_FILING_TIME = timedelta(seconds=3)

_Reply = tuple[int, bytes]


class Sender:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._token_store = token_store
        self._endpoint = Endpoint.parse(settings.smtp)

    def check(self) -> None:
        settings = self._settings
        if problem := settings.replaced_sender((settings.address, *settings.aliases)):
            raise MailboxDown(problem)
        _hang_up(self._connect(), politely=True)

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        letter = email.letter_of(outgoing)
        if problem := self._settings.replaced_sender([letter.from_address]):
            return NotSent(problem, retryable=False)
        try:
            smtp = self._connect()
        except MailboxDown as error:
            return NotSent(str(error), retryable=True)
        outcome: Outcome | None = None
        try:
            outcome = self._all_but_the_dot(smtp, letter)
            outcome = outcome or (self._final_dot(smtp, letter) if still_claimed() else CLAIM_LOST)
            return outcome
        finally:
            # After anything but success, a QUIT could land inside the message.
            _hang_up(smtp, politely=isinstance(outcome, Sent))

    def file_answered(self, provider_id: str) -> None:
        with closing(Session(self._settings, self._token_store)) as opened:
            filing.file_answered(opened, self._settings, provider_id)

    def file_copy(self, outgoing: Outgoing) -> None:
        if self._settings.server_files_copies:
            return
        letter = email.letter_of(outgoing)
        with (
            closing(Session(self._settings, self._token_store)) as session,
            session.use() as client,
        ):
            folder = session.sent_folder()
            if folder is None:
                client.create_folder(folder := "Sent")
            if not session.search_for(folder, letter):
                raw = email.compose_without_bcc(letter)
                client.append(folder, raw, [b"\\Seen"], outgoing.attempted_at)

    def _all_but_the_dot(self, smtp: smtplib.SMTP, letter: Letter) -> NotSent | None:
        """Send all but the final dot. Until then a server queues nothing, so a failure is proof."""
        try:
            if (reply := smtp.docmd("MAIL", f"FROM:<{letter.from_address}>"))[0] != 250:
                return self._refused("the sender address", reply)
            # The whole list was approved, so one refused recipient stops the send.
            for address in letter.recipients:
                if (reply := smtp.docmd("RCPT", f"TO:<{address}>"))[0] not in (250, 251):
                    return self._refused("a recipient", reply)
            if (reply := smtp.docmd("DATA"))[0] != 354:
                return self._refused("the message", reply)
            smtp.send(re.sub(rb"(?m)^\.", b"..", email.compose_without_bcc(letter)))
        except OSError:
            return NotSent(f"The connection to {self._endpoint} broke early.", retryable=True)
        return None

    def _final_dot(self, smtp: smtplib.SMTP, letter: Letter) -> Outcome:
        """End the message. From here on, only the server's reply tells whether it was sent."""
        try:
            smtp.send(b".\r\n")
            reply = smtp.getreply()
        except OSError:
            return Unknown(f"{self._endpoint} never confirmed the message.")
        if reply[0] == 250:
            files_its_own = self._settings.server_files_copies
            return Sent(letter.message_id, None if files_its_own else _FILING_TIME)
        if 400 <= reply[0] < 600:
            return self._refused("the message", reply)
        return Unknown(f"{self._endpoint} answered the message with neither yes nor no.")

    def _refused(self, what: str, reply: _Reply) -> NotSent:
        # Only the codes are kept: a server's own words may quote the message.
        code, words = reply
        detail = re.match(rb"[245]\.\d{1,3}\.\d{1,3}", words)
        codes = f"{code} {detail[0].decode()}" if detail else code
        reason = f"{self._endpoint} refused {what} (SMTP {codes})."
        return NotSent(reason, retryable=not 500 <= code < 600)

    def _connect(self) -> smtplib.SMTP:
        with signing_in(self._token_store, "send") as has_failed_before:
            return self._open(renew_token=not has_failed_before)

    def _open(self, *, renew_token: bool) -> smtplib.SMTP:
        settings, endpoint = self._settings, self._endpoint
        # Naming ourselves spares a DNS lookup, and keeps this machine's name out of the mail.
        where = (endpoint.host, endpoint.port, settings.address.rpartition("@")[2])
        timeout = settings.timeout_seconds
        try:
            with ExitStack() as on_failure:
                smtp = (
                    smtplib.SMTP_SSL(*where, timeout=timeout, context=settings.tls)
                    if endpoint.implicit_tls
                    else smtplib.SMTP(*where, timeout=timeout)
                )
                on_failure.callback(smtp.close)
                if smtp.sock:  # Or the final dot would wait for the body's acknowledgement.
                    smtp.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not endpoint.implicit_tls:
                    smtp.starttls(context=settings.tls)
                self._sign_in(smtp, renew_token=renew_token)
                on_failure.pop_all()
        except smtplib.SMTPAuthenticationError as error:
            words, is_temporary = str(error.smtp_error), error.smtp_code < 500
            raise session.sign_in_error(
                endpoint, settings, "send", words, is_temporary=is_temporary
            ) from None
        except smtplib.SMTPNotSupportedError:
            fix = "Check `smtp`: the usual ports are 587, and 465 with smtps://."
            raise MailboxDown(f"{endpoint} offers no sign-in over TLS. {fix}") from None
        except smtplib.SMTPConnectError as error:
            fix = "Check `smtp`, and that the server admits this machine."
            turned_away = MailboxDown(
                f"{endpoint} turned Sayso away (SMTP {error.smtp_code}). {fix}"
            )
            raise (
                session.connection_limit(endpoint, str(error.smtp_error)) or turned_away
            ) from None
        except OSError as error:
            raise endpoint.unreachable(error, "smtp") from None
        return smtp

    def _sign_in(self, smtp: smtplib.SMTP, *, renew_token: bool) -> None:
        smtp.ehlo_or_helo_if_needed()
        if not smtp.has_extn("auth"):
            raise smtplib.SMTPNotSupportedError
        if self._settings.oauth:
            reply = self._offer_token(smtp, renew=renew_token)
        else:
            reply = _offer_password(smtp, self._settings.login, self._settings.password_to("send"))
        if reply[0] != 235:
            raise smtplib.SMTPAuthenticationError(*reply)

    def _offer_token(self, smtp: smtplib.SMTP, *, renew: bool) -> _Reply:
        token = self._token_store.token(app := self._settings.app("send"))
        reply = _xoauth2(smtp, self._settings.xoauth2(token))
        if reply[0] == 535 and renew:  # A token can be revoked before its time.
            reply = _xoauth2(
                smtp, self._settings.xoauth2(self._token_store.token(app, rejected=token))
            )
        return reply


def _offer_password(smtp: smtplib.SMTP, login: str, password: str) -> _Reply:
    """Try one mechanism. `smtp.login` tries them all, and a server counts each as a failure."""
    offered = smtp.esmtp_features["auth"].upper().split()
    if "PLAIN" in offered or not (login + password).isascii():  # The others carry only ASCII.
        answer = base64.b64encode(f"\0{login}\0{password}".encode()).decode()
        return smtp.docmd("AUTH", f"PLAIN {answer}")
    smtp.user, smtp.password = login, password
    if "LOGIN" in offered:
        return smtp.auth("LOGIN", smtp.auth_login)
    return smtp.login(login, password)


def _xoauth2(smtp: smtplib.SMTP, proof: bytes) -> _Reply:
    # Microsoft's tokens are too long for a command line, so the proof gets a line of its own.
    reply = smtp.docmd("AUTH", "XOAUTH2")
    if reply[0] == 334:
        reply = smtp.docmd(base64.b64encode(proof).decode())
    # A refusal comes as a second challenge, which wants an empty answer.
    return smtp.docmd("") if reply[0] == 334 else reply


def _hang_up(smtp: smtplib.SMTP, *, politely: bool) -> None:
    if politely:
        with suppress(OSError):
            smtp.putcmd("QUIT")  # Its answer changes nothing, so it is not waited for.
    smtp.close()
