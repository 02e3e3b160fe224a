"""Runs the compose file's services as plain processes. Each has only the variables that the image
and the file give it, and a folder of its own in which its mounts are links."""

import re
import subprocess

import yaml

from tests.support.installation import SAYSO
from tests.support.paths import ROOT
from tests.support.waiting import free_port

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").rpartition("\nFROM ")[2]
SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


def mounts_of(service):
    """Source by target, the outer ones first."""
    pairs = (
        (each["target"], each["source"]) if isinstance(each, dict) else each.split(":")[1::-1]
        for each in service["volumes"]
    )
    return dict(sorted(map(tuple, pairs)))


class Container:
    def __init__(self, name, project, volumes, port):
        self.service, self.root = SERVICES[name], volumes.parent / name
        self.folder = self.inside(instruction("WORKDIR"))
        self.log = volumes.parent / f"{name}.log"
        self._project, self._volumes = project, volumes
        self._mount()
        self.environment = self._variables(port)

    def inside(self, path):
        return self.root / path.lstrip("/")

    def start(self):
        with self.log.open("w") as log:
            command = [*SAYSO, *self.service["command"]]
            return subprocess.Popen(command, cwd=self.folder, env=self.environment, stderr=log)

    def run(self, *words):
        command = [*SAYSO, *(words or self.service["command"])]
        options = {"cwd": self.folder, "env": self.environment, "text": True}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout.strip()

    def readable(self):
        """All that its mounts hold, and its variables. Models aside, which are large."""
        sources = [self._source(each) for each in mounts_of(self.service).values()]
        if self._volumes / "state" in sources:  # With what others wrote beside their mounts.
            sources += self.root.parent.glob("*/sayso/state")
        files = [
            file
            for source in sources
            for file in (source, *source.rglob("*"))
            if source.name != "models" and file.is_file() and not file.is_symlink()
        ]
        return "".join(file.read_text("latin-1") for file in files) + str(self.environment)

    def _source(self, source):
        return self._project / source if source.startswith(".") else self._volumes / source

    def _mount(self):
        for target in self.service["tmpfs"]:
            self.inside(target).mkdir(parents=True)
        for target, name in mounts_of(self.service).items():
            source, place = self._source(name), self.inside(target)
            if not source.exists():
                source.mkdir(parents=True)
            if name == "state":  # Links inside a shared folder would be shared too.
                source, place = source / "sayso.db", place / "sayso.db"
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(source)

    def _variables(self, port):
        found = dict(each.split("=", 1) for each in instruction("ENV").split())
        found["HOME"] = re.search(r"--home-dir (\S+)", DOCKERFILE)[1]
        found = {k: str(self.inside(v)) if v.startswith("/") else v for k, v in found.items()}
        for file in self.service.get("env_file", ()):
            assert file["format"] == "raw"
            lines = (self._project / file["path"]).read_text().splitlines()
            found |= dict(line.split("=", 1) for line in lines if not line.startswith("#"))
        found |= self.service.get("environment", {})
        # Each has a network of its own, in which only the server's port is the server's.
        own = port if "ports" in self.service else free_port()
        addresses = {
            "0.0.0.0:8470": f"127.0.0.1:{own}",
            "http://server:8470": f"http://127.0.0.1:{port}",
        }
        return {name: addresses.get(value, value) for name, value in found.items()}
