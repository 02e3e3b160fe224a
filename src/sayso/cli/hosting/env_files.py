"""Writes one file of variables for each process, so that a container gets only its own."""

from pathlib import Path

from sayso.config.load import values_of
from sayso.disk import staged_beside
from sayso.errors import ConfigError, SaysoError
from sayso.roles import PROCESSES

_HEADING = "# Written by `sayso env`, which replaces it. Values stand as they are, without quotes."


def write_env_files(config_file: Path) -> dict[Path, list[str]]:
    """Writes the files beside the config, and returns the names that each holds."""
    files = {config_file.with_name(f"{r}.env"): values_of(config_file, r) for r in PROCESSES}
    try:
        for file, values in files.items():
            _check(file, values)
        for file, values in files.items():
            lines = [_HEADING, *(f"{name}={value}" for name, value in values.items()), ""]
            with staged_beside(file) as staged:
                staged.write_bytes("\n".join(lines).encode(errors="surrogateescape"))
                staged.replace(file)
    except OSError as error:
        fix = "Check who owns it."
        raise SaysoError(f"Cannot write in {config_file.parent}: {error.strerror}. {fix}") from None
    return {file: list(values) for file, values in files.items()}


def _check(file: Path, values: dict[str, str]) -> None:
    if file.exists() and not file.read_bytes().startswith(_HEADING.encode()):
        raise SaysoError(f"{file} was not written by Sayso. Nothing was changed. Move it away.")
    for name, value in values.items():
        if set(value) & set("\r\n"):
            fix = "Nothing was changed. Write such text in the config itself."
            raise ConfigError(f"{name} holds a line break, which {file.name} cannot. {fix}")
