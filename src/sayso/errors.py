"""Errors that a person is meant to read. Each names the cause and the fix, in one line."""


class SaysoError(Exception):
    """Something failed for a reason that the operator can mend. Exit status 1."""


class ConfigError(SaysoError):
    """The config file or the command line is wrong. Exit status 2."""


class ModelUnavailable(SaysoError):
    """An LLM cannot be used just now, whatever it is asked."""


def how_to_install(extra: str) -> str:
    """The sentence that tells how to install an extra.

    It installs from the clone: by its name, an index might give a stranger's package.
    """
    command = f'uv tool install ".[{extra}]"'
    return f"In Sayso's clone, run `{command}`, naming any other extra that you use too."
