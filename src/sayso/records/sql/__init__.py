"""`kind: sql`: a table, or queries of the business's own, on SQLite, PostgreSQL or MySQL."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from sayso.config.section import LocalPath, config_error, did_you_mean
from sayso.desk.record import SourceMisconfigured
from sayso.mail.addresses import domain_of, everyone_at, mailbox_key
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Unanswered
from sayso.records.remote import RemoteSettings, RemoteSource, without_repeats
from sayso.records.remote.retries import with_retries
from sayso.records.rows.layout import Row, column_key, declared_columns
from sayso.records.sql.databases import (
    MYSQL_OPTIONS,
    Database,
    Mysql,
    Postgresql,
    Result,
    Sqlite,
    one_select,
)

MAX_ROWS = 1000

_LIMIT = re.compile(r"\b(?:LIMIT|FETCH\s+(?:FIRST|NEXT))\s+(\d{1,9})", re.IGNORECASE)
_SERVERS: dict[str, type[Postgresql | Mysql]] = {
    "postgresql": Postgresql,
    "postgres": Postgresql,
    "mysql": Mysql,
    "mariadb": Mysql,
}


def _of_a_server(secret: SecretStr) -> SecretStr:
    try:
        url = make_url(secret.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    server = _SERVERS.get(url.get_backend_name())
    if server is None or "@" in (url.host or ""):
        raise ValueError(
            "write postgresql://user:password@host/name or mysql://user:password@host/name, with "
            "any @ in the password as %40. For SQLite, set `path`"
        )
    if server is Mysql and not set(url.query) <= set(MYSQL_OPTIONS):
        raise ValueError(f"the options for MySQL are {', '.join(MYSQL_OPTIONS)}")
    return secret


def _select_by(*parameters: str) -> AfterValidator:
    return AfterValidator(lambda query: one_select(query, *parameters))


class Settings(RemoteSettings):
    url: Annotated[SecretStr, AfterValidator(_of_a_server)] | None = None
    """A postgresql://, mysql:// or mariadb:// address."""
    path: LocalPath | None = None
    """An SQLite file, in place of `url`."""
    table: str | None = Field(default=None, max_length=200, pattern=r"^[\w $-]+(\.[\w $-]+)?$")
    """A table or view, from which Sayso writes the three queries."""
    query: Annotated[str, _select_by("id")] | None = None
    """One SELECT that finds a record by `:id`."""
    contact_query: Annotated[str, _select_by("address")] | None = None
    """One SELECT that finds the records of `:address`, newest first."""
    sample_query: Annotated[str, _select_by()] | None = None
    """One SELECT that lists the newest records."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise config_error("set either `url`, or `path` for SQLite.", "url")
        if not (self.table or self.query):
            raise config_error("set `table`, or a `query` that finds a record by :id.", "table")
        if not (self.table or self.sample_query):
            self.require_known_ids("sample_query")
        return self


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Sql(settings, _database(settings)), clock)


def _database(settings: Settings) -> Database:
    if settings.url is None:
        assert settings.path is not None
        return Sqlite(settings.path, settings.timeout_seconds)
    url = make_url(settings.url.get_secret_value())
    return _SERVERS[url.get_backend_name()](url, settings.timeout_seconds)


@dataclass(frozen=True)
class _Queries:
    by_id: str = ""
    by_contact: str = ""
    newest: str = ""


class _Sql:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._of_table = _Queries()

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        query = self._settings.query or self._of_table.by_id
        answers = [self._rows(query, {"id": each}, MAX_ROWS + 1) for each in spellings]
        if any(len(rows) > MAX_ROWS for rows in answers):
            fix = "Compare :id with = in `query`."
            raise Unanswered(f"The database has over {MAX_ROWS:,} rows for one id. {fix}")
        return without_repeats(answers)

    def with_contact(self, address: str) -> list[Row]:
        if self._settings.contact_query:
            return self._rows(self._settings.contact_query, {"address": address}, MAX_ROWS)
        query = self._of_table.by_contact
        return self._rows(query, {"address": _like(address)}, MAX_ROWS) if query else []

    def all_with_contact(self, address: str) -> list[Row]:
        own_query = self._settings.contact_query
        if not (own_query or self._settings.table):
            raise Unanswered("Set `contact_query`.")
        limit = min([MAX_ROWS, *map(int, _LIMIT.findall(own_query or ""))])
        answers = [self.with_contact(each) for each in (address, everyone_at(domain_of(address)))]
        if any(len(rows) >= limit for rows in answers):
            raise Unanswered("The query's limit may have cut the list.")
        return without_repeats(answers)

    def newest(self) -> list[Row] | None:
        """List the newest rows. This is always called first, so it writes the table's queries."""
        if self._settings.table:
            self._of_table = self._queries_for(self._settings.table)
        query = self._settings.sample_query or self._of_table.newest
        return self._rows(query, {}, MAX_ROWS) if query else None

    def _queries_for(self, table: str) -> _Queries:
        columns, text = self._settings.columns, self._database.text_type
        source = ".".join(map(self._quoted, table.split(".")))
        header = self._select(f"SELECT * FROM {source} WHERE 1 = 0", {}, 1)
        names = header.names if header else []
        declared = declared_columns(self._settings)
        real = {each: self._quoted(names[_place(each, names)]) for each in declared}
        select = f"SELECT {', '.join(dict.fromkeys(real.values()))} FROM {source}"
        # PostgreSQL would put rows without a date first.
        nulls = " NULLS LAST" if columns.date and isinstance(self._database, Postgresql) else ""
        newest = f"ORDER BY {real[columns.date or columns.id]} DESC{nulls} LIMIT {MAX_ROWS}"
        contacts = (f"LOWER(CAST({real[each]} AS {text}))" for each in columns.contacts)
        likes = (f"REPLACE({each}, '.', '') LIKE :address" for each in contacts)
        return _Queries(
            by_id=f"{select} WHERE {real[columns.id]} = :id",
            by_contact=f"{select} WHERE {' OR '.join(likes)} {newest}",
            newest=f"{select} {newest}",
        )

    def _quoted(self, name: str) -> str:
        quote = self._database.quote
        return quote + name.replace(quote, quote * 2) + quote

    def _rows(self, query: str, values: Mapping[str, str], most: int) -> list[Row]:
        result = self._select(query, values, most)
        if result is None:
            return []
        places = [_place(each, result.names) for each in declared_columns(self._settings)]
        return [[row[place] for place in places] for row in result.rows]

    def _select(self, query: str, values: Mapping[str, str], most: int) -> Result | None:
        return with_retries(lambda: self._database.select(query, values, most))


def _like(address: str) -> str:
    """Make a LIKE pattern for cells without their dots, that finds Gmail's other spellings too."""
    return f"%{mailbox_key(address).replace('@gmail.', '%@g%mail.').replace('.', '')}%"


def _place(column: str, names: list[str]) -> int:
    alike = [place for place, name in enumerate(names) if column_key(name) == column_key(column)]
    places = [place for place in alike if names[place] == column] or alike
    if len(places) > 1:
        fix = "Give one another name with AS."
        raise SourceMisconfigured(f"The database answers with two columns '{column}'. {fix}")
    if not places:
        problem = (
            f"The database answers without a column '{column}'.{did_you_mean(column, names, 0.6)}"
        )
        raise SourceMisconfigured(f"{problem} Check `columns` and `facts`.")
    return places[0]
