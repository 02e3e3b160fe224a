"""Makes rows of JSON objects, with a JMESPath expression for each column."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator

from sayso.config.records import RecordSettings
from sayso.config.section import config_error
from sayso.desk.record import SourceMisconfigured
from sayso.records.rows.layout import Row, declared_columns

_LONGEST = 1000
_PLAIN_PATH = re.compile(r"\w+(\.\w+)*")


def _compiles(expression: str) -> str:
    if len(expression) > _LONGEST:
        raise ValueError(f"a JMESPath expression may have up to {_LONGEST:,} characters")
    try:
        jmespath.compile(expression)
    except (JMESPathError, RecursionError):
        fix = 'Put a name with a space or a dash in double quotes, as in "order-no"'
        raise ValueError(f"'{expression}' is no JMESPath expression. {fix}") from None
    return expression


Expression = Annotated[str, AfterValidator(_compiles)]


def key_naming(settings: RecordSettings, column: str) -> tuple[str, ...]:
    """Return the path of the config key that declares a column."""
    facts = (("facts", name) for name, fact in settings.facts.items() if fact.column == column)
    return next(facts, ("columns",))


def require_expressions(settings: RecordSettings) -> None:
    for column in declared_columns(settings):
        try:
            _compiles(column)
        except ValueError as error:
            raise config_error(f"{error}.", *key_naming(settings, column)) from None


def evaluate(expression: str, document: Any) -> Any:
    try:
        return jmespath.search(expression, document)
    except (JMESPathError, TypeError):  # Its own words would quote the record.
        problem = f"'{expression}' cannot be worked out on the answer."
        raise SourceMisconfigured(f"{problem} Check its functions and their types.") from None


def rows_of(system: str, settings: RecordSettings, items: Sequence[Any]) -> list[Row]:
    """Make a row of each object. Raises SourceMisconfigured if all lack a declared field."""
    columns = declared_columns(settings)
    for column in filter(_PLAIN_PATH.fullmatch, columns):
        if items and all(_lacks(item, column) for item in items):
            raise SourceMisconfigured(
                f"{system} answered without the field '{column}'. Correct its name, or write "
                f"`{column} || ''` if records may leave it out."
            )
    return [[evaluate(column, item) for column in columns] for item in items]


def _lacks(item: Any, path: str) -> bool:
    """Tell whether a field is missing. JMESPath gives null for that and for an empty one."""
    for name in path.split("."):
        if item is None:
            return False
        if not isinstance(item, dict) or name not in item:
            return True
        item = item[name]
    return False
