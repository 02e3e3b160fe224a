"""The first look at a mail: read it, and see whether it is anyone's question at all."""

from dataclasses import dataclass

from sayso.config.sources import MailboxSettings
from sayso.desk.reasons import Reason
from sayso.mail.forms import other_reply_address, visitor_of
from sayso.mail.headers import read_headers
from sayso.mail.message import Authentication, Mail, ReadingContext
from sayso.mail.origin import is_web_form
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
    is_form: bool = False  # A web form sent it for a visitor, whether we trust that form or not.

    @property
    def author(self) -> str:
        """Who wrote it, by its own account. Empty for a form that names no visitor.

        Nothing marks a form for certain, so any mail that asks for replies elsewhere counts as one.
        """
        headers = self.mail.headers
        if self.is_form and not self.is_trusted_form:
            return visitor_of(headers, self.mail.text)
        return (
            self.customer if self.is_trusted_form else other_reply_address(headers) or self.customer
        )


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
        mail = _headers_only(raw)

    headers = mail.headers
    sender = headers.sender.address
    named = [each.address for each in headers.reply_to if not context.owns(each.address)]
    # Our own replies can come back to us too, but those are addressed to a customer.
    is_form = is_web_form(headers, context) and (
        not context.owns(sender) or any(context.owns(each.address) for each in headers.to)
    )
    is_trusted_form = is_form and sender in context.form_senders and len(named) == 1
    own_message = Reason.OWN_MESSAGE if context.owns(sender) and not is_form else None
    ignore = Reason.AUTOMATED if mail.robot and not mail.action_needed else own_message
    customer = named[0] if is_trusted_form else sender
    return Reading(mail, customer, is_trusted_form, ignore, problem, is_form)


def _headers_only(raw: bytes) -> Mail:
    return Mail(
        headers=read_headers(raw),
        text="",
        full_text="",
        hidden_text="",
        attachments=(),
        robot=None,
        bounce=None,
        forwarded=False,
        authentication=Authentication.UNKNOWN,
    )
