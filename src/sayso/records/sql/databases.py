"""One SELECT on a connection of its own. The database enforces that it only reads, and how long."""

import re
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from math import ceil
from os import fsencode
from pathlib import Path, PurePath
from typing import Any, Protocol
from urllib.parse import quote

from sqlalchemy import URL

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.errors import how_to_install
from sayso.records.errors import Transient, Unanswered
from sayso.text import one_line

MAX_QUERY_LENGTH = 20_000

_QUERY_PART = re.compile(
    r"""(?P<quoted>'[^']*'|"[^"]*"|`[^`]*`)
      |(?P<comment>--[^\n]*|/\*.*?\*/)
      |(?<![:\w]):(?P<parameter>[A-Za-z_]\w*)""",
    re.VERBOSE | re.DOTALL,
)

MYSQL_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket")

_TLS_FAULT = re.compile("certificate|does not support SSL")
_GRACE_SECONDS = 2  # For the database to report its own time limit.
_STEPS_BETWEEN_LOOKS_AT_THE_TIME = 1000


def one_select(query: str, *parameters: str) -> str:
    """Return the query without comments, which MySQL may run.

    Raises ValueError unless it is one SELECT with exactly these parameters.
    """
    if len(query) > MAX_QUERY_LENGTH:
        raise ValueError(
            f"a query may have up to {MAX_QUERY_LENGTH:,} characters. Put it in a view"
        )
    query = _QUERY_PART.sub(lambda part: " " if part["comment"] else part[0], query).strip(
        "; \t\r\n"
    )
    bare = _QUERY_PART.sub(" ", query)
    # MariaDB has single statements that lift the read-only mode, and INTO writes files.
    if not re.match(r"[\s(]*(select|with)\b", bare, re.I) or re.search(r";|\binto\b", bare, re.I):
        raise ValueError("write one SELECT, without INTO")
    if {part["parameter"] for part in _QUERY_PART.finditer(query)} - {None} != set(parameters):
        need = f":{parameters[0]}, outside quotes, and no other" if parameters else "no"
        raise ValueError(f"this query takes {need} parameter")
    return query


@dataclass(frozen=True)
class Result:
    names: list[str]
    rows: Sequence[Sequence[object]]


class Database(Protocol):
    quote: str  # Around a name.
    text_type: str

    def select(self, query: str, values: Mapping[str, str], most: int) -> Result | None:
        """Return up to `most` rows, or None if a value cannot be of its column's type."""


class Sqlite:
    quote = "`"  # An unknown name in double quotes would be read as a string.
    text_type = "TEXT"

    def __init__(self, path: Path, seconds: float) -> None:
        self._path = path
        self._seconds = seconds

    def select(self, query: str, values: Mapping[str, str], most: int) -> Result:
        address = read_only_uri(self._path.absolute())
        deadline = time.monotonic() + self._seconds
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=self._seconds)) as connection:
                connection.text_factory = lambda text: text.decode(errors="replace")
                connection.execute("PRAGMA query_only = ON")
                connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, _STEPS_BETWEEN_LOOKS_AT_THE_TIME
                )
                return _result(connection.execute(query, values), most)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: sqlite3.Error) -> SourceUnavailable:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CANTOPEN:
                return SourceUnavailable(f"Cannot open {self._path}. Check `path`.")
            case sqlite3.SQLITE_NOTADB:
                return SourceMisconfigured(f"{self._path} is no SQLite database. Check `path`.")
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return Transient(f"Another program keeps {self._path} locked.")
            case sqlite3.SQLITE_INTERRUPT:
                return _too_slow()
        return _refused(error)


class Postgresql:
    quote = '"'
    text_type = "TEXT"

    def __init__(self, url: URL, seconds: float) -> None:
        self._seconds = seconds
        self._options = {
            "connect_timeout": ceil(seconds),
            "tcp_user_timeout": ceil((seconds + _GRACE_SECONDS) * 1000),
            "keepalives_idle": ceil(seconds),
            "application_name": "sayso",
            "client_encoding": "utf8",
            **url.translate_connect_args(username="user", database="dbname"),
            **url.query,
        }

    def select(self, query: str, values: Mapping[str, str], most: int) -> Result | None:
        driver = _driver("psycopg", "PostgreSQL", "postgres")
        try:
            connection = driver.connect(**self._options)
        except driver.Error as error:
            is_refused = any(each in str(error) for each in ("password", "does not exist", "_hba"))
            is_malformed = isinstance(error, driver.ProgrammingError)
            if is_refused or is_malformed:
                raise _not_let_in() from None
            raise (_no_tls() if _TLS_FAULT.search(str(error)) else _unreachable()) from None
        try:
            with closing(connection):
                connection.read_only = True
                connection.execute(f"SET LOCAL statement_timeout = {ceil(self._seconds * 1000)}")
                # A declared cursor takes one SELECT alone, and sends only the rows fetched.
                with connection.cursor("sayso") as cursor:
                    return _result(cursor.execute(_in_percent_style(query), values), most)
        except driver.Error as error:
            # The same states come of a bad value in a row, but then they name no parameter.
            if (error.sqlstate or "").startswith("22") and "$1" in (error.diag.context or ""):
                return None
            raise self._failure(error, driver) from None

    def _failure(self, error: Any, driver: Any) -> SourceUnavailable:
        if error.sqlstate == "57014":
            return _too_slow()
        if isinstance(error, driver.DataError):  # Its words would quote the value.
            problem = f"The query fails on a value ({type(error).__name__})."
            return Unanswered(f"{problem} Check its casts, and the record.")
        if isinstance(error, driver.OperationalError | driver.InterfaceError):
            return _unreachable()
        return _refused(error.diag.message_primary or type(error).__name__)


class Mysql:
    quote = "`"
    text_type = "CHAR"

    def __init__(self, url: URL, seconds: float) -> None:
        self._seconds = seconds
        is_verified = "ssl_ca" in url.query
        # Offering TLS costs more than the query, and on loopback it protects nothing.
        is_local = url.host in ("127.0.0.1", "::1", "localhost") and not url.query
        self._options = {
            "charset": "utf8mb4",
            "ssl_disabled": is_local,
            "connect_timeout": seconds,
            "read_timeout": seconds + _GRACE_SECONDS,
            "write_timeout": seconds + _GRACE_SECONDS,
            **({"ssl_verify_cert": True, "ssl_verify_identity": True} if is_verified else {}),
            **url.translate_connect_args(username="user"),
            **url.query,
        }
        # The driver would encode it as Latin-1.
        self._options["password"] = (url.password or "").encode()

    def select(self, query: str, values: Mapping[str, str], most: int) -> Result:
        driver = _driver("pymysql", "MySQL", "mysql")
        try:
            with driver.connect(**self._options) as connection:
                cursor = connection.cursor()
                cursor.execute(f"SET {self._time_limit(connection)}, sql_select_limit = {most}")
                cursor.execute("SET SESSION TRANSACTION READ ONLY")
                cursor.execute(_in_percent_style(query), dict(values))
                return _result(cursor, most)
        except driver.Error as error:
            raise self._failure(*(*error.args, 0, "")[:2]) from None
        except OSError:
            problem = "Cannot use the certificates that `url` names."
            raise SourceMisconfigured(f"{problem} Check their paths.") from None

    def _time_limit(self, connection: Any) -> str:
        if "mariadb" in connection.get_server_info().lower():
            return f"max_statement_time = {self._seconds:f}"
        return f"max_execution_time = {ceil(self._seconds * 1000)}"

    def _failure(self, code: object, words: object) -> SourceUnavailable:
        if code in (1969, 3024):
            return _too_slow()
        if code in (1044, 1045, 1049, 1130, 1698, 3118, 4151):
            return _not_let_in()
        if code in (0, 1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013):
            return _unreachable()
        if code == 1267:  # The id has a character that the column's character set lacks.
            return Unanswered("The database cannot compare this text. Check the collations.")
        return _refused(words or code)


def read_only_uri(path: PurePath) -> str:
    """Make SQLite's URI for a file. It takes no host, so a share's server goes into the path."""
    slashed = path.as_posix()
    rooted = slashed if slashed.startswith("/") else f"/{slashed}"  # As C:/ does not.
    return f"file://{quote(fsencode(rooted), safe='/:')}?mode=ro"


def _in_percent_style(query: str) -> str:
    """Rewrite `:name` as `%(name)s`, for psycopg and PyMySQL."""
    return _QUERY_PART.sub(
        lambda part: f"%({part['parameter']})s" if part["parameter"] else part[0],
        query.replace("%", "%%"),
    )


def _driver(module: str, system: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        fix = how_to_install(extra)
        raise SourceMisconfigured(f"The {system} driver is missing. {fix}") from None


def _result(cursor: Any, most: int) -> Result:
    return Result([each[0] for each in cursor.description or ()], cursor.fetchmany(most))


def _too_slow() -> SourceUnavailable:
    fix = "Index the columns that it searches and sorts by, or raise `timeout_seconds`."
    return SourceUnavailable(f"The database stopped a query at its time limit. {fix}")


def _unreachable() -> SourceUnavailable:
    return Transient("The database cannot be reached. Check that it runs, and `url`.")


def _no_tls() -> SourceUnavailable:
    fix = "Check the server's certificate, and `sslmode` and `sslrootcert` in `url`."
    return SourceMisconfigured(f"The database offers no TLS that can be trusted. {fix}")


def _not_let_in() -> SourceUnavailable:
    fix = "Check the user, password, database name and options in `url`."
    return SourceMisconfigured(f"The database refused the sign-in. {fix}")


def _refused(reason: object) -> SourceUnavailable:
    fix = "Check `table` or the queries, and what the user may read."
    return SourceMisconfigured(
        f"The database refused a query: {one_line(str(reason))[:200]}. {fix}"
    )
