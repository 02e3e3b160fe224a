"""The first look at a mail: read it, and see whether it is anyone's question at all."""

from dataclasses import dataclass

from sayso.config.sources import MailboxSettings
from sayso.desk.reasons import Reason
from sayso.mail.forms import is_known_form, other_reply_address, visitor_of
from sayso.mail.headers import read_headers
from sayso.mail.message import Authentication, Mail, ReadingContext
from sayso.mail.parse import parse_mail

# What is kept of a mail over the size limit: enough to tell who wrote, and whether a robot did.
HEAD_BYTES = 256 * 1024


@dataclass(frozen=True)
class Reading:
    mail: Mail
    customer: str  # Who is asking: the sender, or whom a trusted web form names.
    is_trusted_form: bool = False
    ignore: Reason | None = None
    problem: Reason | None = None  # Set when `mail` is only a part of what was sent.

    @property
    def is_form(self) -> bool:
        """Whether a web form sent it for a visitor, be that form trusted or not."""
        return self.mail.is_form or self.is_trusted_form

    @property
    def author(self) -> str:
        """Who wrote it, by its own account. Empty for a form that names no visitor.

        Not every form can be known, so any mail that asks for replies elsewhere counts as one.
        """
        if self.is_trusted_form:
            return self.customer
        if self.is_form:
            return visitor_of(self.mail.headers, self.mail.text)
        return other_reply_address(self.mail.headers) or self.customer


def screen(
    raw: bytes,
    mailbox: MailboxSettings,
    *,
    too_large: bool = False,
    earlier_texts: tuple[str, ...] = (),
) -> Reading:
    """Never raises: what cannot be read is a reading with a problem."""
    context = ReadingContext(
        own_addresses=mailbox.own_addresses,
        form_senders=frozenset(mailbox.form_senders),
        authserv_id=mailbox.trusted_authserv_id,
        microsoft=mailbox.hosted_by_microsoft,
        earlier_texts=earlier_texts,
    )
    problem = Reason.TOO_LARGE if too_large else None
    try:
        mail = parse_mail(raw[:HEAD_BYTES] if too_large else raw, context)
    except Exception:  # A fault in the parser must not lose the mail either.
        problem = problem or Reason.UNREADABLE
        mail = _headers_only(raw, context)
    if mail.is_damaged:
        problem = problem or Reason.UNREADABLE

    headers = mail.headers
    sender = headers.sender.address
    named = [each.address for each in headers.reply_to if not context.owns(each.address)]
    is_trusted_form = mail.is_form and sender in context.form_senders and len(named) == 1
    own_message = Reason.OWN_MESSAGE if context.owns(sender) and not mail.is_form else None
    ignore = Reason.AUTOMATED if mail.robot and not mail.action_needed else own_message
    customer = named[0] if is_trusted_form else sender
    return Reading(mail, customer, is_trusted_form, ignore, problem)


def _headers_only(raw: bytes, context: ReadingContext) -> Mail:
    headers = read_headers(raw)
    return Mail(
        headers=headers,
        text="",
        full_text="",
        hidden_text="",
        attachments=(),
        robot=None,
        bounce=None,
        forwarded=False,
        authentication=Authentication.UNKNOWN,
        is_form=is_known_form(headers, context),
    )
