"""Builds the draft of a mail: a new one, or a reply in its thread."""

from hashlib import sha256

from pydantic import BaseModel

from sayso.config.sources import MailboxSettings
from sayso.gate.draft import Attachment, Draft
from sayso.gate.refusal import malformed
from sayso.mail import compose
from sayso.mail.addresses import deliverable_address
from sayso.mail.message import Headers
from sayso.text import one_line, unix_newlines

CHANNEL = "email"


class EmailDetails(BaseModel):
    """What a mail has beyond the common fields of a draft. All of it is hashed and shown."""

    from_address: str = ""
    from_name: str = ""
    cc: tuple[str, ...] = ()
    bcc: tuple[str, ...] = ()
    in_reply_to: str | None = None
    references: tuple[str, ...] = ()
    thread_id: str | None = None  # The provider's own.
    is_automatic: bool = False  # Set on the digest alone.


def new_draft(
    account: str,
    mailbox: MailboxSettings,
    *,
    to: str,
    subject: str,
    text: str,
    attachments: tuple[Attachment, ...] = (),
    details: EmailDetails | None = None,
) -> Draft:
    """The draft of a mail from this mailbox, with its name, signature and blind copy."""
    try:
        recipient = deliverable_address(to)
    except ValueError as error:
        problem, fix = "The recipient is no mail address.", f"{str(error).capitalize()}."
        raise malformed("recipient_id", "invalid_address", problem, fix) from None
    details = details or EmailDetails(from_address=mailbox.address)
    bcc = (*details.bcc, mailbox.address) if mailbox.bcc_self else details.bcc
    of_mailbox = {"from_name": mailbox.from_name, "bcc": tuple(dict.fromkeys(bcc))}
    return Draft(
        channel=CHANNEL,
        account=account,
        recipient_id=recipient,
        subject=subject,
        message_text=with_signature(text, mailbox),
        attachments=attachments,
        details=details.model_copy(update=of_mailbox).model_dump(
            mode="json", exclude_defaults=True
        ),
    )


def reply_draft(
    account: str,
    mailbox: MailboxSettings,
    parent: Headers,
    *,
    to: str,
    text: str,
    thread_id: str | None = None,
) -> Draft:
    """The draft of a reply to `parent`, from the address to which that was written."""
    if to in mailbox.own_addresses:
        problem = "This reply would go to the mailbox itself."
        raise malformed("recipient_id", "own_address", problem, "Answer from your mail client.")
    written_to = (recipient.address for recipient in (*parent.to, *parent.cc))
    permitted = (mailbox.address, *mailbox.aliases)
    parent_id = parent.message_id if compose.is_message_id(parent.message_id or "") else None
    threading = EmailDetails(
        from_address=next((each for each in written_to if each in permitted), mailbox.address),
        in_reply_to=parent_id,
        references=compose.reply_references(parent_id, parent.references, parent.in_reply_to),
        thread_id=thread_id,
    )
    subject = compose.reply_subject(one_line(parent.subject))
    return new_draft(account, mailbox, to=to, subject=subject, text=text, details=threading)


def with_signature(text: str, mailbox: MailboxSettings) -> str:
    """Append the mailbox's signature, unless the text is empty or ends with it."""
    text, signature = unix_newlines(text), unix_newlines(mailbox.signature).strip()
    if not text.strip() or text.rstrip().endswith(signature):
        return text
    return f"{text.rstrip()}\n\n{signature}"


def new_thread_key(draft: Draft) -> str:
    """The thread of a mail that answers none: one per recipient and subject."""
    thread = f"{draft.recipient_id}\n{compose.reply_subject(draft.subject)}".casefold()
    return sha256(thread.encode(errors="replace")).hexdigest()[:32]
