"""Writes the new files: all of them or none, and over nothing."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from sayso.cli.wizard.commented import SCHEMA_FILE, commented
from sayso.cli.wizard.plan import Plan
from sayso.config.json_schema import json_schema
from sayso.errors import ConfigError, SaysoError

_PRIVATE, _ORDINARY = 0o600, 0o666
_ENV_HEAD = "# Secrets for the config beside it. Keep this file private, and out of git.\n"
_ELSEWHERE = "Nothing was changed. To start afresh, name another folder: --config new/sayso.yaml"


def env_file_of(config_file: Path) -> Path:
    return config_file.parent / ".env"


def require_room_for(config_file: Path) -> None:
    if config_file.name in (".env", SCHEMA_FILE):
        raise ConfigError(f"{config_file.name} is needed for another file. Choose another name.")
    for file in (config_file, env_file_of(config_file)):
        if os.path.lexists(file):
            raise ConfigError(f"{file} exists, and `sayso init` never overwrites. {_ELSEWHERE}")
    folder = next(filter(os.path.lexists, config_file.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise ConfigError(f"Cannot write in {folder}. Name another place with --config.")


def write_files(plan: Plan) -> None:
    config = commented(plan.as_written(plan.sections))
    used = {name: value for name, value in plan.variables.items() if f"${{{name}}}" in config}
    schema_file = plan.config_file.with_name(SCHEMA_FILE)
    try:
        with ExitStack() as undo:
            for folder in reversed(plan.config_file.absolute().parents):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            _create(env_file_of(plan.config_file), _env_text(used), _PRIVATE, undo)
            if not os.path.lexists(schema_file):
                _create(schema_file, json.dumps(json_schema(), indent=1) + "\n", _ORDINARY, undo)
            _create(plan.config_file, config, _ORDINARY, undo)
            undo.pop_all()
    except OSError as error:
        problem = f"Cannot write {error.filename or plan.folder}: {error.strerror}."
        raise SaysoError(f"{problem} Nothing was written.") from None


def _create(file: Path, text: str, mode: int, undo: ExitStack) -> None:
    # "x" refuses a file that has appeared since the first look.
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as opened:
        undo.callback(file.unlink)
        opened.write(text.encode())
        opened.flush()
        os.fsync(opened.fileno())


def _env_text(variables: Mapping[str, str]) -> str:
    escaped = {name: re.sub(r"['\\]", r"\\\g<0>", value) for name, value in variables.items()}
    return _ENV_HEAD + "".join(f"{name}='{value}'\n" for name, value in escaped.items())
