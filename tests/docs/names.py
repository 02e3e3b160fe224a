"""Checks the modules, files and codes that a page names against the repository."""

import ast
import re
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from tests.support.paths import ROOT

_DOTTED = re.compile(r"sayso(\.\w+)+")
_SNAKE_CASE = re.compile(r"(?!sayso_)[a-z]+(_[a-z0-9]+)+")  # The metrics have their own test.
_PATH = re.compile(
    r"(?<![\w/.~-])(?:(?:src|tests|bench|training|deploy)/[\w./-]*|[\w/]+\.py)(?![\w<])"
)
_FOLDERS = ("src", "tests", "bench", "training", "examples", "deploy", ".ci")
_NAMES_OF_OTHER_PRODUCTS = {
    "max_locks_per_transaction",  # PostgreSQL
    "statement_timeout",  # PostgreSQL
    "query_only",  # SQLite
    "max_statement_time",  # MariaDB
    "max_execution_time",  # MySQL
    "read_orders",  # Shopify
    "read_all_orders",  # Shopify
    "not_shipped",  # A shop's status code
}


def unknown_names(span, *, for_developers=False):
    """The names in a code span that the repository lacks.

    A page for users may name only what a user can meet: a key, a field or a code of the product.
    A page for developers may also name a function, or something in the tests and benchmarks.
    """
    if _DOTTED.fullmatch(span):
        is_known = span in _product_names() or entry_points(group=span) or _is_importable(span)
        return [] if is_known else [span]
    if _SNAKE_CASE.fullmatch(span):
        is_known = span in _product_names() or (for_developers and span in _developer_names())
        return [] if is_known else [span]
    return missing_files(span)


def missing_files(text):
    """The paths in the text that no file or folder in the repository ends with."""
    return [
        name
        for name in _PATH.findall(text)
        if not any(path.endswith(f"/{name.rstrip('/.')}") for path in _paths())
    ]


def _is_importable(dotted):
    try:
        resolve_name(dotted)
    except (ImportError, AttributeError):
        return False
    return True


@cache
def _paths():
    found = [path for folder in _FOLDERS for path in (ROOT / folder).rglob("*")]
    # Git leaves a moved package's folder behind if it holds compiled files.
    files = [path for path in found if path.is_file() and "__pycache__" not in path.parts]
    return {each.as_posix() for path in files for each in (path, *path.parents)}


@cache
def _product_names():
    return _NAMES_OF_OTHER_PRODUCTS | {name for node in _nodes("src") for name in _data_names(node)}


@cache
def _developer_names():
    nodes = [node for folder in ("src", "tests", "bench", "training") for node in _nodes(folder)]
    functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    return functions | {name for node in nodes for name in _data_names(node)}


def _nodes(folder):
    for path in (ROOT / folder).rglob("*.py"):
        if path.parent != ROOT / "tests/docs":
            yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def _data_names(node):
    """A whole string, or a class's fields and enum values. Comments and variables do not count."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.ClassDef(body=body):
            for statement in body:
                match statement:
                    case ast.AnnAssign(target=ast.Name(name)):
                        yield name
                    case ast.Assign([ast.Name(name)], ast.Call(ast.Name("auto"))):
                        yield name.lower()
