"""A copy of Sayso's source to run from, so that an edit cannot reach a campaign under way."""

import compileall
import shutil
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from bench.campaign import CannotRun

_UNGUARDED = Path(__file__).with_name("unguarded.py")
# A patch that names a method which is gone would add it, and change nothing.
_PATCH_NEEDS = ("class Claims", "def claim(", "def renew(", "def next_ready(", "_state_machine.")

# libfaketime 0.9.10 makes Python's time.sleep fail with EINVAL. A timed wait for a lock works.
_SITE_CUSTOMIZE = """\
import os, threading, time
if "FAKETIME_TIMESTAMP_FILE" in os.environ:
    time.sleep = lambda seconds: threading.Event().wait(seconds) and None
"""


@contextmanager
def copied_source(break_claim=False):
    """Yields a folder for PYTHONPATH that holds a copy of the package."""
    with tempfile.TemporaryDirectory(prefix="sayso-source-") as name:
        folder = Path(name)
        shutil.copytree(Path(find_spec("sayso").origin).parent, folder / "sayso")
        (folder / "sitecustomize.py").write_text(_SITE_CUSTOMIZE)
        if break_claim:
            _take_out_the_condition(folder / "sayso" / "gate")
        compileall.compile_dir(folder, quiet=2)  # Once, and not at each of the restarts.
        yield folder


def _take_out_the_condition(gate):
    text = (gate / "claims.py").read_text()
    if missing := [each for each in _PATCH_NEEDS if each not in text]:
        raise CannotRun(f"{_UNGUARDED} no longer applies: gate/claims.py has no `{missing[0]}`.")
    shutil.copy(_UNGUARDED, gate)
    patch = "from sayso.gate.unguarded import unguard\nunguard(Claims, LEASE)\n"
    (gate / "claims.py").write_text(f"{text}\n{patch}")
