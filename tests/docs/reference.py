"""Writes the pages that come from the code: `python -m tests.docs.reference`."""

import json
from enum import EnumType

from sayso.cli import COMMANDS
from sayso.config.json_schema import json_schema, markdown_reference
from tests.docs.command_lines import ROOT_COMMAND
from tests.docs.pages import DOCS, page

_MARK = "<!-- `python -m tests.docs.reference` writes all below from the code. -->\n"
_EXPLAINED_IN = {
    "init": "setup.md",
    "run": "deploy.md",
    "doctor": "setup.md",
    "connect": "mailboxes.md",
    "enrol": "chat.md",
    "records": "records.md",
    "schema": "config.md",
    "service": "deploy.md",
    "env": "deploy.md",
    "backtest": "backtest.md",
    "triage": "backtest.md",
    "eval": "backtest.md",
    "corrections": "reviewing.md",
    "review": "reviewing.md",
    "ask": "assistant.md",
    "pause": "deploy.md",
    "token": "permissions.md",
    "mcp": "agents.md",
    "draft": "agents.md",
    "backup": "backup.md",
    "restore": "backup.md",
    "forget": "backup.md",
    "compact": "backup.md",
    "keys": "backup.md",
    "db": "scaling.md",
}


def commands_page():
    parts = [page("commands.md").text.partition(_MARK)[0] + _MARK]
    for heading, names in COMMANDS.items():
        parts.append(f"## {heading}\n")
        for name in names:
            parts += _sections([name], ROOT_COMMAND.commands[name])
    return "\n".join(parts)


def _sections(path, command):
    if hasattr(command, "commands"):
        for name, inner in command.commands.items():
            yield from _sections([*path, name], inner)
        return
    yield f"### sayso {' '.join(path)}\n"
    more = f" [More]({_EXPLAINED_IN[path[0]]})." if path[0] in _EXPLAINED_IN else ""
    yield f"{' '.join(command.help.split())}{more}\n"
    shown = [each for each in command.params if not each.hidden and "--config" not in each.opts]
    if shown:
        rows = (f"| {_spelling(each)} | {_meaning(each)} |" for each in shown)
        yield "\n".join(("| Takes | Meaning |", "| --- | --- |", *rows, ""))


def _spelling(parameter):
    kind = parameter.type_descriptor.annotation
    value = r"\|".join(kind) if isinstance(kind, EnumType) else parameter.metavar
    if parameter.param_type_name == "argument":
        several = "..." if parameter.nargs == -1 else ""
        name = f"{(value or parameter.name.upper()).removesuffix('...')}{several}"
        return f"`{name}`" if parameter.required else f"`[{name}]`"
    flags = (*parameter.opts, *parameter.secondary_opts)
    value = "" if parameter.is_flag else value or parameter.name.upper()
    return ", ".join(f"`{f'{flag} {value}'.strip()}`" for flag in flags)


def _meaning(parameter):
    words = [parameter.help.replace("|", r"\|")]
    if parameter.param_type_name == "option":
        default = parameter.opts[0] if parameter.default is True else parameter.default
        if parameter.required:
            words.append("Required.")
        elif default and parameter.show_default:
            words.append(f"Default: `{default}`.")
        if parameter.multiple and "repeat" not in parameter.help:
            words.append("May be repeated.")
    return " ".join(words)


if __name__ == "__main__":
    schema = json.dumps(json_schema(), indent=1) + "\n"
    pages = {"commands.md": commands_page(), "config-keys.md": markdown_reference()}
    for name, text in (pages | {"sayso.schema.json": schema}).items():
        (DOCS / name).write_text(text, encoding="utf-8")
