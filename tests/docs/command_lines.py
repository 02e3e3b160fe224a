"""Finds `sayso` in shell text, and has the real command line parse it."""

import re
import shlex
import subprocess
from itertools import groupby

import typer

from sayso.cli import app

ROOT_COMMAND = typer.main.get_command(app)

_OPERATORS = "();|&<>\n"
_LEADS_A_COMMAND = re.compile(r"\w+=.*|sudo|uv|run")
_TAKES_A_NAME = ("-u", "-o", "-t")  # Of a user or an image, which is `sayso` too.


def commands_in(script):
    """Each whole command, which may span lines."""
    command = ""
    for line in script.splitlines(keepends=True):
        command += line
        if not line.endswith("\\\n") and _is_whole(command):
            if command.strip() and not command.lstrip().startswith("#"):
                yield command.rstrip()
            command = ""
    assert not command, f"This command does not end: {command}"


def calls_in(script):
    """The arguments of each call of `sayso`, also through sudo, `sh -c` or Docker."""
    for words in _simple_commands(script):
        if words[-2:-1] == ["-c"]:
            yield from calls_in(words[-1])
        elif (place := _place_of_sayso(words)) is not None:
            yield words[place + 1 :]


def fault_in(arguments, *, is_whole):
    """Says why the command line would refuse these arguments, or returns None.

    A command that is mentioned in a sentence is not whole: it may lack required arguments.
    """
    command = ROOT_COMMAND
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        name, *arguments = arguments
        if name.isupper() or name == "...":  # As in `sayso COMMAND --help`.
            return None
        if name not in command.commands:
            return f"there is no command '{name}'"
        command = command.commands[name]
    flags = {"-h", "--help"}.union(*((*each.opts, *each.secondary_opts) for each in command.params))
    given = {found[0] for each in arguments if (found := re.match(r"--?[a-z][\w-]*", each))}
    if unknown := given - flags:
        return f"there is no flag {min(unknown)}"
    if is_whole and not hasattr(command, "commands") and not given & {"-h", "--help"}:
        try:
            command.make_context(command.name, list(arguments))
        except Exception as error:  # typer keeps its copy of click's UsageError private.
            return error.format_message()
    return None


def _is_whole(command):
    if not re.search(r"""['"(]|<<|(\||&&)\s*$""", command):
        return True
    checked = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return not checked.stderr


def _simple_commands(script):
    script = re.sub(r"(?ms)<<'?(\w+)'?$.*?^\1$", "", script).replace("\\\n", " ")
    script = re.sub(r"(?m)(^|\s)#.*", "", script)
    words = shlex.shlex(re.sub(r"\d?>\S+", "", script), posix=True, punctuation_chars=_OPERATORS)
    words.whitespace, words.whitespace_split, words.commenters = " \t", True, ""
    runs = groupby(words, key=lambda word: bool(word) and not word.strip(_OPERATORS))
    return [list(run) for is_operator, run in runs if not is_operator]


def _place_of_sayso(words):
    names = ("sayso", "console") if words[:2] == ["docker", "compose"] else ("sayso",)
    for place, word in enumerate(words):
        if word.rpartition("/bin/")[2] not in names or words[place - 1] in _TAKES_A_NAME:
            continue
        is_first = all(map(_LEADS_A_COMMAND.fullmatch, words[:place]))
        if is_first or re.fullmatch(r"[a-z]+", "".join(words[place + 1 : place + 2])):
            return place
    return None
