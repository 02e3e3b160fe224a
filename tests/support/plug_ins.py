"""The example plug-in of a page in docs/, installed as a package would be."""

import re
import sys
import tomllib
from contextlib import contextmanager

import pytest
import yaml

from sayso import plugins
from tests.support.paths import ROOT

DOCS = ROOT / "docs"


def config_on(page):
    """The first YAML block of a page: a name in docs/, or a whole path."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])


@contextmanager
def installed_from(page, folder):
    """Installs a page's plug-in. Each block whose first line names a file is saved as that file."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, content in re.findall(r"```\w+\n# (\S+\.\w+)\n(.*?)```", text, re.DOTALL):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    package = _write_metadata(project, folder)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            plugins.kinds.cache_clear()
            yield
    finally:
        plugins.kinds.cache_clear()
        for name in [each for each in sys.modules if each.partition(".")[0] == package]:
            del sys.modules[name]


def checks_of(module, *, without):
    """A conformance module's tests, to run again on another module's fixture."""
    names = {name for name in vars(module) if name.startswith("test_")}
    assert without in names
    return {name: getattr(module, name) for name in sorted(names - {without})}


def _write_metadata(project, folder):
    ((group, entries),) = project["entry-points"].items()
    ((kind, package),) = entries.items()
    metadata = folder / f"{package}-{project['version']}.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{kind} = {package}\n")
    return package
