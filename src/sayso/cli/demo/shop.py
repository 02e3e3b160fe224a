"""The sample shop: its files, which start as those in `sample`, and its customers' mail."""

import csv
import mailbox
import secrets
import shutil
import sqlite3
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

from sayso.mail.message import Mail
from sayso.mail.parse import parse_mail
from sayso.mail.subjects import without_reply_prefixes

ADDRESS = "support@shop.example"

_BETWEEN_MAILS = timedelta(minutes=4)
_DMARC_PASS = "mx.shop.example; dmarc=pass header.from=customer.example"
_SAMPLE = Path(__file__).with_name("sample")

Row = dict[str, str]


@dataclass(frozen=True)
class CustomerMail:
    sender: str
    subject: str
    text: str
    passes_dmarc: bool = False
    has_photo: bool = False
    earlier: str = ""  # What a colleague wrote to them last week, and this mail answers.


class Shop:
    """The sample shop's files, in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records_file = folder / "orders.csv"
        self._webshop_file = folder / "webshop.db"
        self._key_file = folder / "webshop.key"
        self.config_file = folder / "sayso.yaml"
        self.help_folder = folder / "help"

    def open(self, port: int) -> None:
        """Writes the config, the help pages and the records, and delivers the day's mail."""
        config = (_SAMPLE / "config.yaml").read_text(encoding="utf-8")
        self._key_file.write_text(key := secrets.token_hex(16))
        config = config.replace("PORT", str(port)).replace("WEBSHOP_KEY", key)
        self.config_file.write_text(config, encoding="utf-8")
        with closing(sqlite3.connect(self._webshop_file)) as webshop:
            webshop.executescript((_SAMPLE / "webshop.sql").read_text(encoding="utf-8"))
        shutil.copytree(_SAMPLE / "help", self.help_folder, copy_function=shutil.copyfile)
        self._save([_dated(row) for row in _rows(_SAMPLE / "orders.csv")])
        mails = tomllib.loads((_SAMPLE / "inbox.toml").read_text(encoding="utf-8"))["mail"]
        for place, mail in enumerate(mails):
            self.receive(CustomerMail(**mail), ago=(len(mails) - place) * _BETWEEN_MAILS)

    def records(self) -> list[Row]:
        return _rows(self._records_file)

    def change_record(self, request_id: str, cells: Mapping[str, str]) -> None:
        self._save(
            [{**row, **cells} if row["order"] == request_id else row for row in self.records()]
        )

    def is_webshop_key(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(), self._key_file.read_bytes())

    def cancel_in_webshop(self, order: str) -> bool:
        """Cancels and refunds an order. Returns False if there is none of that number."""
        cancel = "UPDATE orders SET status = 'cancelled', refunded = total WHERE number = ?"
        with closing(sqlite3.connect(self._webshop_file)) as webshop, webshop:
            return webshop.execute(cancel, (order,)).rowcount == 1

    def answer(self, message_id: str, text: str) -> bool:
        """Answers a delivered mail as its recipient. Returns False if there is none of that id."""
        theirs = (each.headers for each in self.delivered())
        if (ours := next((each for each in theirs if each.message_id == message_id), None)) is None:
            return False
        subject = f"Re: {without_reply_prefixes(ours.subject)}"
        self.receive(
            CustomerMail(ours.to[0].address, subject, text), (*ours.references, message_id)
        )
        return True

    def receive(
        self, mail: CustomerMail, references: Sequence[str] = (), ago: timedelta = timedelta()
    ) -> None:
        """Puts a customer's mail into the shop's inbox."""
        written = (datetime.now(UTC) - ago).timestamp()
        message = EmailMessage(policy.default)
        message["From"], message["To"], message["Subject"] = mail.sender, ADDRESS, mail.subject
        message["Date"] = formatdate(written)
        message["Message-ID"] = f"<{secrets.token_hex(6)}@customer.example>"
        if references:
            message["In-Reply-To"], message["References"] = references[-1], " ".join(references)
        if mail.passes_dmarc:
            message["Authentication-Results"] = _DMARC_PASS
        if mail.earlier:
            message["In-Reply-To"] = self._file_as_sent(mail)
        message.set_content(mail.text)
        if mail.has_photo:
            from sayso.cli.demo.photo import blanket_with_a_hole  # Only this needs Pillow.

            message.add_attachment(blanket_with_a_hole(), "image", "jpeg", filename="IMG_2041.jpg")
        arrived = mailbox.MaildirMessage(message.as_bytes())
        arrived.set_date(written)
        mailbox.Maildir(self._folder / "inbox").add(arrived)

    def delivered(self) -> list[Mail]:
        """Returns the mail that the customers have received, newest first."""
        files = sorted((self._folder / "sent" / "new").glob("*"), key=lambda f: -f.stat().st_mtime)
        return [parse_mail(file.read_bytes()) for file in files]

    def _file_as_sent(self, answer: CustomerMail) -> str:
        """Puts the mail that a customer answers into the shop's Sent folder, and returns its id."""
        written = (datetime.now(UTC) - timedelta(days=8)).timestamp()
        message = EmailMessage(policy.default)
        message["From"], message["To"] = f"Larch & Wool <{ADDRESS}>", answer.sender
        message["Subject"] = answer.subject.removeprefix("Re: ")
        message["Date"] = formatdate(written)
        message["Message-ID"] = message_id = f"<{secrets.token_hex(6)}@shop.example>"
        message.set_content(answer.earlier)
        copy = mailbox.MaildirMessage(message.as_bytes())
        copy.set_date(written)
        mailbox.Maildir(self._folder / "inbox").add_folder("Sent").add(copy)
        return message_id

    def _save(self, rows: list[Row]) -> None:
        staged = self._records_file.with_suffix(".tmp")
        with staged.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        staged.replace(self._records_file)


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _dated(row: Row) -> Row:
    """Turns the sample's days, which count from today so that it never ages, into dates."""
    today = datetime.now(UTC).date()
    days = {column: cell for column, cell in row.items() if column.endswith("_on") and cell}
    return row | {column: str(today + timedelta(int(cell))) for column, cell in days.items()}
