"""A business's folder: its config, its records and its mailbox."""

import csv
import os
import time
from contextlib import contextmanager

import yaml
from sqlalchemy import text

from sayso.store.database import open_engine
from tests.support.mails import ADA
from tests.support.waiting import free_port

WAITING = "awaiting customer documents"
SIGNATURE = "Kind regards,\nThe Shop"


class Site:
    def __init__(self, folder, mailbox, database_url=None):
        self.folder = folder
        self.mailbox = mailbox
        self.config_file = folder / "sayso.yaml"
        self.records_file = folder / "requests.csv"
        self.database_url = database_url or f"sqlite:///{folder}/state/sayso.db"
        self.port = free_port()
        self.rows = []
        columns = {"id": "request_id", "status": "status", "contacts": "email", "name": "customer"}
        self.settings = {
            "database": database_url,
            "server": {"listen": f"127.0.0.1:{self.port}"},
            "reviewers": {"owner": {}, "sam": {}},
            "mailboxes": {
                "support": mailbox.settings | {"from_name": "The Shop", "signature": SIGNATURE}
            },
            "records": {"requests": {"kind": "file", "path": "requests.csv", "columns": columns}},
            "desks": {"main": {"mailbox": "support", "records": "requests"}},
            "outbound_messages": {"approvers": ["owner"]},
        }
        self.set_secrets(mailbox.secrets)
        self.configure()
        self.add_record("1042", ADA)
        self.add_record("1043", "ben@customer.example", "in review", "Ben Sample")

    def configure(self, *, mailbox=None, desk=None, policy=None, **sections):
        self.settings |= sections
        changes = (("mailboxes", "support", mailbox), ("desks", "main", desk))
        for section, name, values in changes:
            if values:
                self.settings[section][name] |= values
        self.settings["outbound_messages"] |= policy or {}
        self.config_file.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def set_secrets(self, secrets):
        lines = (f"{name}='{value}'\n" for name, value in secrets.items())
        (self.folder / ".env").write_text("".join(lines))

    def add_record(self, request_id, email, status=WAITING, customer="Ada Example"):
        row = {"request_id": request_id, "customer": customer, "email": email, "status": status}
        self.rows.append(row | {"notes": "internal"})
        self.save_records()

    def change_record(self, request_id, **cells):
        next(row for row in self.rows if row["request_id"] == request_id).update(cells)
        self.save_records()

    def save_records(self):
        staged = self.records_file.with_suffix(".tmp")
        with staged.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(self.rows[0]))
            writer.writeheader()
            writer.writerows(self.rows)
        os.utime(staged, (time.time() - 1,) * 2)  # Spares each test the wait for a save to end.
        staged.replace(self.records_file)

    @contextmanager
    def database(self):
        engine = open_engine(self.database_url)
        with engine.begin() as connection:
            yield connection
        engine.dispose()

    def tamper(self, statement, **parameters):
        """Write as one who owns the database, and so can get past its triggers."""
        with self.database() as connection:
            triggers = []
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
                triggers = connection.exec_driver_sql(query).all()
            else:
                connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
            for name, _ in triggers:
                connection.exec_driver_sql(f"DROP TRIGGER {name}")
            assert connection.execute(text(statement), parameters).rowcount
            for _, definition in triggers:
                connection.exec_driver_sql(definition)
