"""`sayso keys`."""

from contextlib import closing
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config
from sayso.errors import SaysoError

keys = typer.Typer(help="Make and replace the keys under `state_dir`.", no_args_is_help=True)


@keys.command()
def create(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Make the keys that server and courier share, if they are missing. It needs no secret."""
    from sayso.config.load import state_dir_of
    from sayso.runtime.keys import Keys

    files = Keys(state_dir_of(config))
    files.make_shared()
    print(f"The keys are in {files.folder}.")


@keys.command()
def rotate(
    tokens: Annotated[
        bool, typer.Option("--tokens", help="Replace the token key too, which ends every token.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Replace the signing key. Sayso may be running, and no approval is lost."""
    from sayso.care import rotation
    from sayso.office import Office
    from sayso.runtime.keys import Keys, read

    settings = console_config(config)
    if read(Keys(settings.state_dir).signing_file) is None:
        fix = "Run this where the server runs, as its user."
        raise SaysoError(f"There is no signing key in {settings.state_dir}. {fix}")
    office = Office(settings)
    with closing(office.database):
        until = rotation.rotate_signing_key(office)
        end = f"counts until {until:%Y-%m-%d %H:%M} UTC" if until else "no longer counts"
        print(f"There is a new signing key. The old one {end}.")
        print(f"Copy {office.keys.verifying_file} to each courier that has its own.")
        if tokens:
            ended = rotation.replace_token_key(office)
            print(f"There is a new token key. Tokens and sign-ins ended: {ended:,}.")
            print("Run `sayso login`, `sayso token create` and `sayso enrol` anew.")
