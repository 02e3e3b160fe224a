"""`sayso records`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config
from sayso.errors import ConfigError, SaysoError

if TYPE_CHECKING:
    from sayso.config import Config

records = typer.Typer(help="See the records as the desk does.", no_args_is_help=True)

SourceName = Annotated[
    str | None, typer.Option("--source", metavar="NAME", help="One source, not all.")
]


@records.command()
def check(source: SourceName = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Show the columns, id shapes, faulty rows, and one sample reply per status."""
    from sayso.cli.record_report import report
    from sayso.desk.record import SourceUnavailable
    from sayso.records import open_sources
    from sayso.text import visible

    settings = console_config(config)
    sources, problems = open_sources(settings), []
    for name in _chosen(settings, source):
        try:
            print(visible("\n".join(report(settings, sources, name))))
        except SourceUnavailable as error:
            problems.append(f"records.{name}: {error}")
    if problems:
        raise SaysoError(visible(" ".join(problems)))


@records.command()
def lookup(
    record_id: Annotated[str, typer.Argument(metavar="ID", help="As a customer would type it.")],
    source: SourceName = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show one record: its contacts, and the facts that a reply may state."""
    from sayso.cli.record_report import described
    from sayso.desk.sources import Sources
    from sayso.records import open_sources
    from sayso.text import visible

    settings = console_config(config)
    opened = open_sources(settings)
    sources = Sources({name: opened[name] for name in _chosen(settings, source)})
    matches = sources.lookup(record_id) or [
        match
        for found in sources.ids_in("", f"Order number {record_id}")
        for match in sources.lookup(found.spelling)
    ]
    if not matches:
        raise SaysoError(f"No record has the id {visible(record_id)}. Try `sayso records check`.")
    print(visible("\n\n".join("\n".join(described(match)) for match in matches)))
    if len(matches) > 1:
        print(f"\n{len(matches)} records match. A desk that reads more than one of them stops.")


@records.command()
def accept(source: SourceName = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Say that a source has rightly lost most of its rows, so that the desk goes on."""
    from contextlib import closing

    from sayso.records import open_sources
    from sayso.records.shrinkage import note_count
    from sayso.store.migrate import open_database

    settings = console_config(config)
    sources = open_sources(settings)
    with closing(open_database(settings.database_url)) as database:
        for name in _chosen(settings, source):
            if extent := sources[name].extent():
                note_count(database, name, extent.rows)
                print(f"{name} is taken as it is, with {extent.rows:,} rows.")
            else:
                print(f"{name} is asked for one record at a time, so its rows are not counted.")


def _chosen(config: "Config", name: str | None) -> list[str]:
    if not config.records:
        raise ConfigError("The config has no source of records. Add one under `records`.")
    if name is not None and name not in config.records:
        known = ", ".join(config.records)
        raise ConfigError(f"There are no records '{name}'. Give --source one of: {known}.")
    return [name] if name else list(config.records)
