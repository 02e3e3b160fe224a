"""Statements that run for every message, compiled once and handed straight to the driver.

Building and running one through SQLAlchemy costs ten times what the database needs for it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Select, Update
from sqlalchemy.exc import DBAPIError

Values = Mapping[str, Any]
_Converters = dict[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class _Plan:
    sql: str
    constants: Values
    order: list[str] | None  # Of its parameters, for a driver that takes them by position.
    to_driver: _Converters
    columns: list[str]
    from_driver: _Converters


class Compiled:
    """A statement that is compiled at its first use.

    Its parameters are `bindparam`s, or the columns to write. It cannot hold an IN list.
    """

    def __init__(self, statement: "Select[*tuple[Any, ...]] | Insert | Update") -> None:
        self._statement = statement
        self._plans: dict[tuple[str, ...], _Plan] = {}

    def run(self, connection: Connection, values: Values) -> int:
        """Execute it, and return the number of rows that it changed."""
        return int(self._execute(connection, values, fetch=False)[1])

    def rows(self, connection: Connection, values: Values | None = None) -> list[dict[str, Any]]:
        """Execute it, and return its rows."""
        plan, fetched = self._execute(connection, values or {}, fetch=True)
        rows = [dict(zip(plan.columns, row, strict=True)) for row in fetched]
        for row in rows:
            _convert(row, plan.from_driver)
        return rows

    def _execute(self, connection: Connection, values: Values, *, fetch: bool) -> tuple[_Plan, Any]:
        dialect = connection.dialect
        key = (dialect.name, *values)
        plan = self._plans.get(key) or self._plans.setdefault(key, self._plan(dialect, values))
        named = {**plan.constants, **values}
        _convert(named, plan.to_driver)
        parameters = named if plan.order is None else [named[name] for name in plan.order]
        try:
            cursor = connection.connection.cursor()
            cursor.execute(plan.sql, parameters)
            return plan, cursor.fetchall() if fetch else cursor.rowcount
        except dialect.loaded_dbapi.Error as error:
            raise DBAPIError.instance(
                plan.sql, None, error, dialect.loaded_dbapi.Error, dialect=dialect
            ) from error

    def _plan(self, dialect: Dialect, values: Values) -> _Plan:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(values))
        binds = compiled.bind_names.items()
        columns = {str(name): column for name, column in self._statement.exported_columns.items()}
        return _Plan(
            sql=compiled.string,
            constants={name: bind.value for bind, name in binds if not bind.required},
            order=compiled.positiontup,
            to_driver={
                name: convert
                for bind, name in binds
                if (convert := bind.type.dialect_impl(dialect).bind_processor(dialect))
            },
            columns=list(columns),
            from_driver={
                name: convert
                for name, column in columns.items()
                if (convert := column.type.dialect_impl(dialect).result_processor(dialect, None))
            },
        )


def first_of(query: "Select[*tuple[Any, ...]]") -> "Select[*tuple[Any, ...]]":
    """Limit a query to one row. With `limit(1)`, a parameter, SQLite would plan it each time."""
    return query.suffix_with("LIMIT 1")


def _convert(values: dict[str, Any], converters: _Converters) -> None:
    for name, convert in converters.items():
        if values[name] is not None:
            values[name] = convert(values[name])
