"""Every name that a program written against Sayso may use."""

import inspect
from importlib.metadata import entry_points
from typing import get_args

import typer
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

import sayso
from sayso import plugins
from sayso.cli import app
from sayso.config import Config
from sayso.desk.reasons import Reason
from sayso.processes.mcp import Tool
from sayso.processes.server.app import create_app


def public_names():
    web = create_app(None)
    names = {
        *_flags("sayso", typer.main.get_command(app)),
        *_keys("config ", Config),
        *_kinds(),
        *_routes(web),
        *_api_fields(web.openapi()),
        *_tools(Tool),
        *_python(),
        *(f"reason {each}" for each in Reason),
    }
    return sorted(names)


def _flags(path, command):
    yield path
    yield from (f"{path} {flag}" for each in command.params for flag in each.opts if "-" in flag)
    for name, child in getattr(command, "commands", {}).items():
        yield from _flags(f"{path} {name}", child)


def _keys(prefix, annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from _keys(f"{prefix}{name}.", field.annotation)
    for inner in get_args(annotation):
        yield from _keys(prefix, inner)


def _kinds():
    for group in (plugins.MAILBOXES, plugins.CHANNELS, plugins.RECORDS):
        for kind in entry_points(group=group):
            yield from _keys(f"{group} {kind.name} ", kind.load().Settings)


def _routes(web):
    for route in iter_route_contexts(web.routes):
        yield from (f"{method} {route.path}" for method in route.methods or ())


def _api_fields(openapi):
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            for parameter in route.get("parameters", ()):
                yield f"{method.upper()} {path} {parameter['name']}"
    for name, schema in openapi["components"]["schemas"].items():
        yield from (f"json {name}.{field}" for field in schema.get("properties", ()))


def _tools(kind):
    for tool in kind.__subclasses__():
        if hasattr(tool, "name"):
            yield f"tool {tool.name}"
            yield from _keys(f"tool {tool.name} ", tool)
        yield from _tools(tool)


def _python():
    for name in sayso.__all__:
        kind = getattr(sayso, name)
        yield from (f"python {name}.{field}" for field in inspect.get_annotations(kind))
        for method, function in inspect.getmembers(kind, inspect.isfunction):
            if method == "__init__" or not method.startswith("_"):
                for argument in inspect.signature(function).parameters:
                    yield f"python {name}.{method}({argument})"
