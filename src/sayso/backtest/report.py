"""The report: one private HTML file that runs nothing and loads nothing."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2
from markupsafe import Markup

from sayso.backtest import summary
from sayso.backtest.advice import ADVICE
from sayso.backtest.findings import Findings
from sayso.backtest.past import LEAD_IN
from sayso.backtest.replay import STOP_STAYS_OPEN_FOR
from sayso.errors import ConfigError, SaysoError
from sayso.text import counted, duration, percent, visible

_MARK = '<meta name="generator" content="sayso backtest">'
_MARK_WITHIN_BYTES = 200


def check_target(path: Path, *, replace: bool) -> None:
    """An earlier report is replaced without asking, and any other file only with `replace`."""
    try:
        if path.exists() and not path.is_file():
            raise ConfigError(f"{path} is no file. Give --out a name such as report.html.")
        if path.exists() and not replace and not _is_a_report(path):
            fix = "Name another file with --out, or give --replace."
            raise ConfigError(f"{path} exists, and is no backtest report. {fix}")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ConfigError(_cannot_write(path, error)) from None


def write_report(findings: Findings, zone: ZoneInfo, path: Path) -> None:
    """Whole or not at all, and for its owner's eyes: it holds customers' mail."""
    target = path.resolve()
    try:
        descriptor, staged = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
                file.writelines(_render(findings, zone))
            Path(staged).replace(target)
        finally:
            Path(staged).unlink(missing_ok=True)
    except OSError as error:
        raise SaysoError(_cannot_write(path, error)) from None


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_MARK_WITHIN_BYTES)


def _cannot_write(path: Path, error: OSError) -> str:
    return f"Cannot write {path}: {error.strerror}. Name another file with --out."


def _render(findings: Findings, zone: ZoneInfo) -> Iterable[str]:
    def when(moment: datetime) -> str:
        local = moment.astimezone(zone)
        return f"{local.day} {local:%b %Y, %H:%M}"

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    pages.filters |= {
        "when": when,
        "duration": duration,
        "counted": counted,
        "number": "{:,}".format,
    }
    pages.filters |= {"percent_of": percent, "with_code": _with_code}
    style = (files(__package__) / "templates" / "report.css").read_text(encoding="utf-8")
    return pages.get_template("report.html").generate(
        findings=findings,
        period=summary.period_in_words(findings, zone),
        zone=zone.key,
        mark=Markup(_MARK),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        advice=ADVICE,
        left_out=summary.LEFT_OUT,
        lead_in=LEAD_IN,
        stop_stays_open_for=STOP_STAYS_OPEN_FOR,
    )


def _with_code(text: str) -> Markup:
    """What stands in backticks is set as code."""
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if n % 2 else p for n, p in enumerate(text.split("`")))
