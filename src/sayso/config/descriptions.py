"""What each key means: the docstring under it, in its own class or in one that it inherits from.

pydantic can collect these too, but does so on import, which would slow the start of every process.
"""

import ast
import inspect
from functools import cache
from importlib import import_module
from itertools import pairwise

from pydantic import BaseModel


def description_of(section: type[BaseModel], key: str) -> str:
    found = (_docstrings(each.__module__).get((each.__name__, key)) for each in section.__mro__)
    return section.model_fields[key].description or next(filter(None, found), "")


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    try:
        tree = ast.parse(inspect.getsource(import_module(module)))
    except (OSError, TypeError):  # It is built in, or was installed without its source.
        return {}
    found = {}
    for section in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        for pair in pairwise(section.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[section.name, key] = " ".join(text.split())
    return found
