"""Follows a page as its reader would: one bash in one folder, block by block."""

import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from sayso.processes.agent.classifier.model_files import cache_folder
from tests.docs.command_lines import calls_in, commands_in
from tests.support.waiting import eventually

RUNNABLE = ("sh", "console", "python")

_FILE = re.compile(r"# (?P<adds>Add to )?(?P<name>[\w/-]+\.\w+)\n")
_TYPED = re.compile(r"(?<=Enter to skip: )\w+$", re.MULTILINE)
_TIMEOUT = 120  # Seconds, on a loaded machine.


def steps_of(block):
    """Each command, with the output that the page shows for it."""
    if block.language == "console":
        for step in re.split(r"(?m)^\$ ", block.text)[1:]:
            command = next(commands_in(step))
            yield command, step.removeprefix(command).strip("\n")
    else:
        yield from ((command, "") for command in commands_in(block.text))


def missing_line(shown, printed):
    """The first shown line that is not printed in that order. `...` matches anything."""
    rest = (" ".join(line.split()) for line in printed.splitlines())
    for line in (" ".join(each.split()) for each in shown.splitlines()):
        pattern = ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line)))
        if line not in ("", "...") and not any(re.fullmatch(pattern, each) for each in rest):
            return line
    return None


class Reader:
    """Runs a page's examples, and checks that each prints what the page shows.

    `stand_ins` maps text on the page, such as a host, to the test's own. `meanwhile` is called
    while a command runs, to play the reviewer for whom it may be waiting.
    """

    def __init__(self, folder, port, stand_ins=None, meanwhile=lambda: None):
        self.folder = folder
        self.url = f"http://127.0.0.1:{port}"
        self.meanwhile = meanwhile
        self._stand_ins = {"127.0.0.1:8470": f"127.0.0.1:{port}"} | (stand_ins or {})
        self._home = folder / ".home"
        self._home.mkdir(exist_ok=True)
        (self._home / ".curlrc").write_text("fail-with-body\nsilent\nnoproxy = *\n")
        self._environment = _environment(self._home, port)
        self._sayso = None
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._bash = self._start(["bash", "--norc", "-o", "pipefail"], **pipes)

    def follow(self, block):
        if file := _FILE.match(block.text):
            with (self.folder / file["name"]).open("a" if file["adds"] else "w") as opened:
                opened.write(self.here(block.text))
        elif block.language == "python":
            self.run(f"python -c {shlex.quote(block.text)}", "", block.place)
        elif block.language in RUNNABLE:
            for command, shown in steps_of(block):
                self.run(command, shown, block.place)

    def run(self, command, shown="", place=""):
        if "curl " in command and not shutil.which("curl"):
            pytest.skip("curl is not installed")
        command, shown = self.here(command), self.here(shown)
        command = command.replace("uv run sayso", "sayso")
        call = next(calls_in(command), [])
        if call[:1] in (["run"], ["demo"]):
            self._serve(call)
            return
        status, printed = self._execute(command, _TYPED.findall(shown))
        assert status == 0, f"{place}: `{command}` exits with {status}:\n{printed}"
        missing = missing_line(_TYPED.sub("...", shown), printed)
        assert missing is None, f"{place}: `{command}` does not print {missing!r}:\n{printed}"

    def close(self):
        self._stop_sayso()
        os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()

    def here(self, text):
        for theirs, ours in self._stand_ins.items():
            text = text.replace(theirs, ours)
        return text

    def _start(self, command, **streams):
        where = {"cwd": self.folder, "env": self._environment, "start_new_session": True}
        return subprocess.Popen(command, **where, **streams)

    def _execute(self, command, typed):
        (self._home / "typed").write_text("".join(f"{word}\n" for word in typed))
        print(f"{{ {command}\n}} <~/typed >~/printed 2>&1; echo $?", file=self._bash.stdin)
        self._bash.stdin.flush()

        def has_ended():
            return select.select([self._bash.stdout], [], [], 0.3)[0] or self.meanwhile()

        eventually(has_ended, f"`{command}` to end", _TIMEOUT)
        printed = (self._home / "printed").read_text()
        return int(self._bash.stdout.readline()), re.sub(r"(Enter to skip: )", r"\1\n", printed)

    def _serve(self, call):
        """Starts Sayso in the background, in place of an earlier one, and waits until it is up."""
        self._stop_sayso()
        if call[0] == "demo":
            call = [*call, "--no-browser", "--port", self.url.rpartition(":")[2]]
        log = self._home / "sayso.log"
        with log.open("w") as output:
            self._sayso = self._start(["sayso", *call], stdout=output, stderr=output)

        def is_up():
            assert self._sayso.poll() is None, log.read_text()
            with suppress(httpx2.TransportError):
                return http.get("/healthz").is_success

        with httpx2.Client(base_url=self.url, trust_env=False) as http:
            eventually(is_up, f"/healthz; see {log}", _TIMEOUT)

    def _stop_sayso(self):
        if self._sayso:
            self._sayso.terminate()
            self._sayso.wait(_TIMEOUT)


def _environment(home, port):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SAYSO_")}
    return inherited | {
        "HOME": str(home),
        "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
        "SAYSO_CACHE_DIR": str(cache_folder()),
        # In place of the default port, which may be somebody else's.
        "SAYSO_LISTEN": f"127.0.0.1:{port}",
        "SAYSO_URL": f"http://127.0.0.1:{port}",
    }
