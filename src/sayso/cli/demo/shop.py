"""The sample shop: its config, its records, and its customers' side of the mail."""

import csv
import mailbox
import secrets
from dataclasses import dataclass
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

from sayso.mail.message import Mail
from sayso.mail.parse import parse_mail

ADDRESS = "support@shop.example"

_CONFIG = """\
server:
  listen: 127.0.0.1:PORT
reviewers:
  owner: {}
mailboxes:
  support:
    kind: maildir
    address: support@shop.example
    path: inbox
    outbox: sent
    since: 2000-01-01
    from_name: The Shop
    signature: "Kind regards,\\nThe Shop"
records:
  requests:
    kind: file
    path: requests.csv
    columns: {id: request_id, status: status, contacts: email, name: customer}
desks:
  main:
    mailbox: support
    records: requests
    saved_replies:
      We are on it: "Hello {name},\\n\\nWe are looking into it, and will write again soon."
      Status for now: "Hello {name},\\n\\nThe status of {request_id} is: {status}. More soon."
"""
_COLUMNS = ("request_id", "customer", "email", "status")
_RECORDS = (
    ("1042", "Ada Example", "ada@customer.example", "awaiting customer documents"),
    ("1043", "Ben Sample", "ben@customer.example", "in review"),
    ("1044", "Clara Muster", "clara@customer.example", "versandt"),
    ("1045", "Dev Placeholder", "dev@customer.example", "packed"),
    ("1046", "Emma Specimen", "emma@customer.example", "delivered"),
    ("1047", "Emma Specimen", "emma@customer.example", "out for delivery"),
)


@dataclass(frozen=True)
class CustomerMail:
    sender: str
    subject: str
    text: str


_FIRST_MAILS = (
    CustomerMail(
        "ada@customer.example",
        "Request 1042",
        "Hello,\n\nCould you tell me the status of request 1042?\n\nThanks,\nAda",
    ),
    CustomerMail(
        "clara@customer.example",
        "Bestellung 1044",
        "Guten Tag,\n\nwie ist der Stand meiner Bestellung 1044?\n\nViele Grüße\nClara",
    ),
    CustomerMail("emma@customer.example", "My parcel", "Hello,\n\nWhere is my parcel?\n\nEmma"),
    CustomerMail(
        "ben@customer.example",
        "Any news?",
        "Hi,\n\nWhere is my order 1043? Also, I think the amount on the invoice is wrong.\n\nBen",
    ),
    CustomerMail("stranger@elsewhere.example", "Order 1045", "What is the status of order 1045?"),
)


class Shop:
    """The sample shop's files, in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records_file = folder / "requests.csv"
        self.config_file = folder / "sayso.yaml"

    def open(self, port: int) -> None:
        """Writes the config and the records, and delivers the first mails."""
        self.config_file.write_text(_CONFIG.replace("PORT", str(port)), encoding="utf-8")
        self._save([dict(zip(_COLUMNS, record, strict=True)) for record in _RECORDS])
        for mail in _FIRST_MAILS:
            self.receive(mail)

    def records(self) -> list[dict[str, str]]:
        with self._records_file.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def set_status(self, request_id: str, status: str) -> None:
        rows = self.records()
        for row in rows:
            if row["request_id"] == request_id:
                row["status"] = status
        self._save(rows)

    def receive(self, mail: CustomerMail) -> None:
        """Puts a customer's mail into the shop's inbox."""
        message = EmailMessage(policy.default)
        message["From"], message["To"], message["Subject"] = mail.sender, ADDRESS, mail.subject
        message["Date"] = formatdate()
        message["Message-ID"] = f"<{secrets.token_hex(6)}@customer.example>"
        message.set_content(mail.text)
        mailbox.Maildir(self._folder / "inbox").add(message.as_bytes())

    def delivered(self) -> list[Mail]:
        """Returns the mail that the customers have received, newest first."""
        files = sorted((self._folder / "sent" / "new").glob("*"), key=lambda f: -f.stat().st_mtime)
        return [parse_mail(file.read_bytes()) for file in files]

    def _save(self, rows: list[dict[str, str]]) -> None:
        staged = self._records_file.with_suffix(".tmp")
        with staged.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, _COLUMNS)
            writer.writeheader()
            writer.writerows(rows)
        staged.replace(self._records_file)
