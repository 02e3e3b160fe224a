"""A private PostgreSQL on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from sayso.store.migrate import open_database
from tests.support.waiting import eventually, free_port


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self, durable=False, data=None, environment=None):
        """Creates and starts a cluster, in the new folder `data` if one is given."""
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-pg-"))
        self.log_file = self.folder / "log"
        self._data = data or self.folder / "data"
        self._data.mkdir()
        self._durable = durable
        self._environment = os.environ | (environment or {})
        self.port = free_port()
        self._names = (f"sayso_{number}" for number in itertools.count())
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
            shutil.chown(self._data, self._user)
        self._run("initdb", "-U", "sayso", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        open_database(self._create("migrated", "template0")).close()

    def new_database(self, migrated=True):
        return self._create(next(self._names), "migrated" if migrated else "template0")

    def drop(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={self._durable} -N 300"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self.log_file)

    def crash(self):
        """Stops the server with no checkpoint, so that the next start has to recover."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", "immediate")

    def revive(self):
        """Starts the server until it answers, since it exits if it cannot recover at once."""

        def answers():
            with suppress(psycopg.OperationalError, subprocess.CalledProcessError):
                if not (self._data / "postmaster.pid").exists():
                    self.start()
                self._execute("SELECT 1")
                return True

        eventually(answers, "PostgreSQL to recover", 120)

    def stop(self):
        self.crash()
        shutil.rmtree(self.folder)

    def _create(self, name, template):
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, name):
        return f"postgresql://sayso@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [find_binaries() / program, "-D", self._data, *arguments]
        where = {"user": self._user, "cwd": "/", "env": self._environment}
        subprocess.run(command, **where, check=True, stdout=subprocess.DEVNULL)
