"""Generates the reference pages from the code: `python -m tests.docs.reference`."""

import json
from enum import EnumType

from sayso.cli import COMMANDS
from sayso.config.json_schema import json_schema, markdown_reference
from tests.docs.command_lines import ROOT_COMMAND
from tests.docs.pages import DOCS, page

_MARK = "<!-- `python -m tests.docs.reference` writes all below from the code. -->\n"
# Where each command, or group of commands, is explained.
_EXPLAINED_IN = {
    "init": "setup.md",
    "run": "deploy.md#start-and-stop",
    "doctor": "setup.md#checking-an-installation",
    "connect": "mailboxes.md#signing-in-with-google-or-microsoft",
    "address": "phone.md#an-address-that-a-phone-can-reach",
    "enrol": "chat.md#telegram",
    "records": "records.md",
    "schema": "config.md#help-in-an-editor",
    "service": "deploy.md#as-a-service",
    "env": "deploy.md#docker",
    "backtest": "backtest.md",
    "triage": "backtest.md#try-single-mails",
    "eval": "backtest.md#test-with-labelled-cases",
    "corrections": "corrections.md",
    "review": "reviewing.md#in-the-terminal",
    "ask": "assistant.md",
    "pause": "deploy.md#pause-all-sending",
    "token": "permissions.md#tokens",
    "mcp": "agents.md#mcp",
    "draft": "agents.md#shell",
    "backup": "backup.md#backing-up",
    "restore": "backup.md#restoring",
    "forget": "backup.md#forgetting-one-person",
    "compact": "backup.md#where-erased-text-can-remain",
    "keys rotate": "backup.md#rotating-keys",
    "keys create": "deploy.md#what-each-container-holds",
    "db copy": "scaling.md#from-sqlite-to-postgresql",
    "db roles": "scaling.md#database-roles",
}


def commands_page():
    """The text of commands.md: its introduction as it stands, then a section for each command."""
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
    name = " ".join(path)
    yield f"### sayso {name}\n"
    link = _EXPLAINED_IN.get(name) or _EXPLAINED_IN.get(path[0])
    more = f" [More]({link})." if link else ""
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
