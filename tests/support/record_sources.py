"""Every kind of record source, each on a system that a test can fill, change and take away."""

import csv
import os
import sqlite3
import time
from contextlib import closing
from dataclasses import astuple

import psycopg

from sayso import plugins
from sayso.records.clock import Clock
from tests.support.emulators import hubspot, json_api, sheets, shopify, woocommerce
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.json_api import SECRET

HEADER = ("Number", "Email", "Status", "Customer", "Tracking", "Placed", "Note")
TABLE_KEYS = {
    "columns": {
        "id": "number",
        "status": "status",
        "contacts": "email",
        "name": "customer",
        "date": "placed",
    },
    "facts": {"tracking_number": "tracking"},
}
TRACKING_ALONE = {"facts": {"tracking_number": "tracking_number"}}


class StillClock(Clock):
    """A clock that moves only when something sleeps."""

    def __init__(self):
        self.seconds = 0

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


class System:
    """A subclass gives `kind`, `keys`, `hold(*orders)`, `go_down()`, `come_back()`, and
    `trace()`, which any write would change."""

    def __init__(self, request):
        self.clock = StillClock()

    def settings(self, **keys):
        given = {"kind": self.kind} | self.keys | keys
        given = {name: value for name, value in given.items() if value is not None}
        return plugins.load(plugins.RECORDS, self.kind).Settings.model_validate(given)

    def open(self, **keys):
        source = plugins.load(plugins.RECORDS, self.kind).Source
        return source(self.settings(**keys), clock=self.clock)


class OnDisk(System):
    def go_down(self):
        self.path.rename(self.path.with_suffix(".away"))

    def come_back(self):
        self.path.with_suffix(".away").rename(self.path)


class CsvFile(OnDisk):
    kind = "file"

    def __init__(self, request):
        super().__init__(request)
        self.path = request.getfixturevalue("tmp_path") / "orders.csv"
        self.keys = TABLE_KEYS | {"path": self.path}

    def open(self, **keys):
        return plugins.load(plugins.RECORDS, self.kind).Source(self.settings(**keys))

    def hold(self, *orders):
        with self.path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([HEADER, *map(astuple, orders)])
        os.utime(self.path, (time.time() - 60,) * 2)

    def trace(self):
        return self.path.read_bytes(), self.path.stat().st_mtime_ns


class GoogleSheet(System):
    kind = "google_sheet"

    def __init__(self, request):
        super().__init__(request)
        self.server = sheets.Sheets()
        request.addfinalizer(self.server.close)
        self.keys = TABLE_KEYS | self.server.settings(request.getfixturevalue("tmp_path"))
        self.go_down, self.come_back = self.server.go_down, self.server.recover

    def open(self, **keys):
        source = plugins.load(plugins.RECORDS, self.kind).Source
        return source(self.settings(**keys), clock=self.clock)

    def hold(self, *orders):
        self.server.set_rows([HEADER, *map(astuple, orders)])

    def trace(self):
        return self.server.count("^(?!GET |POST /token)")


class Database(System):
    kind, quote, mark = "sql", '"', "%s"

    def create_table(self, **keys):
        self.keys = TABLE_KEYS | {"table": "orders"} | keys
        types = {"Placed": "DATE"}
        columns = (f"{self.quote}{x}{self.quote} {types.get(x, 'VARCHAR(99)')}" for x in HEADER)
        self.execute(f"CREATE TABLE orders ({', '.join(columns)})")

    def hold(self, *orders):
        self.execute("DELETE FROM orders")
        rows = ", ".join([f"({', '.join([self.mark] * len(HEADER))})"] * len(orders))
        if orders:
            self.execute(f"INSERT INTO orders VALUES {rows}", sum(map(astuple, orders), ()))

    def trace(self):
        return self.execute("SELECT * FROM orders")


class Sqlite(OnDisk, Database):
    mark = "?"

    def __init__(self, request):
        super().__init__(request)
        self.path = request.getfixturevalue("tmp_path") / "the #1 shop?.db"
        self.create_table(path=self.path)

    def execute(self, statement, values=()):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, values).fetchall()


class Postgresql(Database):
    def __init__(self, request):
        super().__init__(request)
        server = request.getfixturevalue("postgres")
        self._connection = psycopg.connect(server._url("postgres"), autocommit=True)
        # A role with a schema of its own is far quicker to make than a database.
        self._role = f"shop_{self._connection.info.backend_pid}"
        self.execute(f"CREATE ROLE {self._role} LOGIN; CREATE SCHEMA AUTHORIZATION {self._role}")
        self.execute(f"SET ROLE {self._role}")
        request.addfinalizer(self._remove)
        self.create_table(
            url=f"postgresql://{self._role}:{SECRET}@127.0.0.1:{server.port}/postgres"
        )

    def execute(self, statement, values=None):
        cursor = self._connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else None

    def go_down(self):
        self.execute(f"RESET ROLE; ALTER ROLE {self._role} NOLOGIN; SET ROLE {self._role}")

    def come_back(self):
        self.execute(f"RESET ROLE; ALTER ROLE {self._role} LOGIN; SET ROLE {self._role}")

    def _remove(self):
        self.execute(f"RESET ROLE; DROP OWNED BY {self._role}; DROP ROLE {self._role}")
        self._connection.close()


class Mariadb(Database):
    quote = "`"

    def __init__(self, request):
        super().__init__(request)
        server = request.getfixturevalue("mariadb")
        self.execute, name = server.execute, server.new_database()
        self._user = f"{name}@'127.0.0.1'"
        self.execute(f"GRANT ALL ON {name}.* TO {self._user} IDENTIFIED BY '{SECRET}'")
        self.execute(f"USE {name}")
        self.create_table(url=f"mysql://{name}:{SECRET}@127.0.0.1:{server.port}/{name}")

    def go_down(self):
        self.execute(f"ALTER USER {self._user} ACCOUNT LOCK")

    def come_back(self):
        self.execute(f"ALTER USER {self._user} ACCOUNT UNLOCK")


class Api(System):
    def __init__(self, request):
        super().__init__(request)
        self.server = self.emulator()
        request.addfinalizer(self.server.close)
        self.keys = self.keys_for(self.server.url)

    def hold(self, *orders):
        self.server.orders = list(orders)

    def go_down(self, answer=None):
        self.server.fail("", answer or Reply(503, b"<html>Back soon</html>"), times=-1)

    def come_back(self):
        self.server.faults.clear()

    def trace(self):
        reads = ("/graphql.json", "/search", "/batch/read")
        requests = self.server.requests
        return [x for x in requests if x.method != "GET" and not x.path.endswith(reads)]


class JsonApi(Api):
    kind, emulator = "http", json_api.JsonApi

    def keys_for(self, url):
        return {
            "url": f"{url}/orders?q={{id}}",
            "contact_url": f"{url}/orders?q={{address}}",
            "sample_url": f"{url}/orders",
            "headers": {"X-Api-Key": SECRET},
            "results": "orders",
            "columns": {
                "id": "number",
                "status": "state",
                "contacts": "customer.email",
                "name": "customer.name",
                "date": "placed",
            },
            "facts": {"tracking_number": "parcel.code"},
        }


class Shopify(Api):
    kind, emulator = "shopify", shopify.Shopify

    def keys_for(self, url):
        return {"shop": "the-shop", "api_url": url, "token": SECRET} | TRACKING_ALONE


class WooCommerce(Api):
    kind, emulator = "woocommerce", woocommerce.WooCommerce

    def keys_for(self, url):
        keys = {"consumer_key": woocommerce.KEY, "consumer_secret": SECRET}
        return {"url": url} | keys | TRACKING_ALONE


class HubSpot(Api):
    kind, emulator = "hubspot", hubspot.HubSpot

    def keys_for(self, url):
        fields = {"columns": {"id": "order_number"}, "facts": {"tracking_number": "tracking"}}
        return {"api_url": url, "token": SECRET} | fields


DATABASES = (Sqlite, Postgresql, Mariadb)
APIS = (JsonApi, Shopify, WooCommerce, HubSpot)
SYSTEMS = (CsvFile, GoogleSheet, *DATABASES, *APIS)
