"""Runs `sayso` in this process, which is quicker than starting one."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest
import structlog

from sayso.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str


def sayso_command(site, *arguments, typed=""):
    words = ["sayso", *map(str, arguments), "--config", str(site.config_file)]
    stdin = io.StringIO(typed) if isinstance(typed, str) else typed
    with (
        patch.multiple(sys, argv=words, stdin=stdin),
        patch("logging.basicConfig"),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    structlog.reset_defaults()
    return Result(ended.value.code or 0, out.getvalue(), err.getvalue())
