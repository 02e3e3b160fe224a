"""Sayso as a job of launchd, on macOS."""

import os
import plistlib
import sys
import time
from pathlib import Path

from sayso.cli.hosting.installer import STOP_SECONDS, Service, failure_of, must_succeed
from sayso.cli.snippets import command_line
from sayso.errors import SaysoError

SYSTEM_FOLDER = Path("/Library/LaunchDaemons")


class Launchd:
    def __init__(self, name: str, *, system: bool) -> None:
        self._label = f"local.{name}"
        self._system = system

    @property
    def file(self) -> Path:
        folder = SYSTEM_FOLDER if self._system else Path.home() / "Library/LaunchAgents"
        return folder / f"{self._label}.plist"

    def text(self, service: Service) -> str:
        job = {
            "Label": self._label,
            "ProgramArguments": service.command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 10,
            "ExitTimeOut": STOP_SECONDS,
            "Umask": 0o077,
            "StandardErrorPath": str(_log_of(service)),
            **({"UserName": service.user} if self._system else {}),
        }
        text = plistlib.dumps(job, sort_keys=False).decode()
        return text.replace("<plist", f"<!-- {service.mark}, which replaces it. -->\n<plist", 1)

    def start(self) -> None:
        self._stop()
        must_succeed(["launchctl", "enable", self._job])
        must_succeed(["launchctl", "bootstrap", self._domain, str(self.file)])

    def remove(self) -> None:
        self._stop()
        self.file.unlink()

    def advice(self, service: Service) -> list[str]:
        return [
            f"Its state: launchctl print {self._job}",
            f"Its log: {command_line(['tail', '-f', str(_log_of(service))])}",
            *([] if self._system else ["It runs while you are logged in, and the Mac is awake."]),
        ]

    @property
    def _domain(self) -> str:
        if sys.platform == "win32":
            raise NotImplementedError
        return "system" if self._system else f"gui/{os.getuid()}"

    @property
    def _job(self) -> str:
        return f"{self._domain}/{self._label}"

    def _stop(self) -> None:
        """Stops the job and waits, since `bootout` may return or fail while it is still ending."""
        if not self._is_loaded():
            return
        failure = failure_of(["launchctl", "bootout", self._job])
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise SaysoError(f"launchd has not stopped {self._job}: {failure or 'it hangs'}.")
            time.sleep(0.2)

    def _is_loaded(self) -> bool:
        return failure_of(["launchctl", "print", self._job]) is None


def _log_of(service: Service) -> Path:
    return service.state_dir / "sayso.log"
