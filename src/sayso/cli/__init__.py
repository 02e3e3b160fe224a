"""The `sayso` command line, and what only a command runs.

Every import from this package runs this file, and so does `sayso --help`. It and `commands`
therefore import nothing heavy at the top.
"""

import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sayso.cli import doctor
from sayso.cli.commands import (
    access,
    agents,
    corrections,
    daily,
    dry_runs,
    maintenance,
    running,
    setup,
)
from sayso.errors import ConfigError, SaysoError

COMMANDS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Start here": {
        "demo": running.demo,
        "init": setup.init,
        "run": running.run,
        "login": access.login,
        "doctor": doctor.doctor,
    },
    "Set up": {
        "connect": setup.connect,
        "address": access.address,
        "enrol": access.enrol,
        "records": setup.records,
        "schema": setup.schema,
        "service": running.service,
        "env": running.env,
    },
    "Try the desk, sending nothing": {
        "backtest": dry_runs.backtest,
        "triage": dry_runs.triage,
        "eval": dry_runs.evaluate,
        "corrections": corrections.corrections,
    },
    "Every day": {
        "review": daily.review,
        "ask": daily.ask,
        "pause": daily.pause,
        "resume": daily.resume,
    },
    "For agents and scripts": {
        "token": access.token,
        "mcp": agents.mcp,
        "draft": agents.draft,
        "attach": agents.attach,
    },
    "Look after it": {
        "backup": maintenance.backup,
        "restore": maintenance.restore,
        "forget": maintenance.forget,
        "compact": maintenance.compact,
        "keys": maintenance.keys,
        "db": maintenance.db,
        "audit": maintenance.audit,
    },
}

_NOT_SHOWN = "not shown, as it may hold a password"


class _CommandGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Lists the commands under their headings.

        typer's own panels need rich, whose import would double the time that help takes.
        """
        width = max(map(len, self.commands))
        for heading, names in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names]
                )

    def invoke(self, ctx: Any) -> Any:
        """Runs the command. A usage error does not quote an argument that holds a password."""
        arguments = list(ctx.args)
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            from sayso.text import has_login

            for argument in filter(has_login, arguments):
                error.message = error.message.replace(argument, _NOT_SHOWN)
            raise


app = typer.Typer(
    name="sayso",
    cls=_CommandGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _group in COMMANDS.values():
    for _name, _command in _group.items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sayso {version('sayso')}")
        raise typer.Exit


@app.callback()
def _sayso(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A self-hosted inbox agent that sends nothing without your say-so."""


def main() -> None:
    """Runs the command line. Exits with 2 for a mistake in the input, and 1 for other failures."""
    _set_up_streams()
    try:
        app(prog_name="sayso")
    except SaysoError as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
    except Exception as error:
        if (problem := _explain_outside_failure(error)) is None:
            raise
        print(problem, file=sys.stderr)
        sys.exit(1)


def _set_up_streams() -> None:
    for stream in (sys.stdin, sys.stdout):
        # Windows would give a pipe or a file the local code page.
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Mail holds more than some terminals can show.
        sys.stdout.reconfigure(errors="backslashreplace")


def _explain_outside_failure(error: Exception) -> str | None:
    """Returns the cause and the fix of a failure of the disk or the database.

    None means a fault in Sayso itself, whose report needs the traceback.
    """
    from sqlalchemy.exc import OperationalError

    from sayso.log import describe, storage_fault

    if fault := storage_fault(error):
        return fault
    if isinstance(error, OperationalError):
        return f"The database failed. {describe(error)} Run `sayso doctor`."
    return None
