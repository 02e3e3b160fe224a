"""Sayso's processes, each started again as soon as it is dead."""

import os
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.support.installation import SAYSO


class Process:
    """One process of a role, until it dies. Only one fault at a time may take it."""

    def __init__(self, role, config_file, environment):
        self.role = role
        self._taken = threading.Lock()
        self.was_killed = False
        self._log_file = config_file.with_suffix(".log")
        with self._log_file.open("a") as log:
            self.popen = subprocess.Popen(
                [*SAYSO, "run", role, "--config", config_file],
                env=os.environ | environment,
                cwd=config_file.parent,
                stdout=log,
                stderr=log,
            )

    def is_at_work(self):
        """Whether it has finished loading, which shows in the threads that it then starts."""
        with suppress(OSError):
            return len(list(Path(f"/proc/{self.popen.pid}/task").iterdir())) >= 3
        return False

    def last_log_line(self):
        return self._log_file.read_text(errors="replace").strip().rpartition("\n")[2]

    def take(self):
        return not self.was_killed and self.is_at_work() and self._taken.acquire(blocking=False)

    def release(self):
        self._taken.release()

    def kill(self):
        kill_together([self])

    def pause(self):
        self.popen.send_signal(signal.SIGSTOP)

    def resume(self):
        self.popen.send_signal(signal.SIGCONT)


def kill_together(processes):
    for process in processes:
        process.was_killed = True
        process.popen.kill()
    for process in processes:
        process.popen.wait()


class Fleet:
    def __init__(self):
        self.processes = {}
        self.unasked_exits = Counter()  # By the last line that each logged.
        self._recipes = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def start(self, name, *recipe):
        with self._lock:
            self._recipes[name] = recipe
            self.processes[name] = Process(*recipe)

    def is_at_work(self):
        return all(process.is_at_work() for process in self.processes.values())

    def kill_all(self):
        with self._lock:
            kill_together(self.processes.values())

    def close(self):
        self._closed.set()
        self.kill_all()

    def _keep_alive(self):
        while not self._closed.wait(0.1):
            with self._lock:
                for name, process in self.processes.items():
                    if process.popen.poll() is not None and not self._closed.is_set():
                        if not process.was_killed:
                            self.unasked_exits[f"{process.role}: {process.last_log_line()}"] += 1
                        self.processes[name] = Process(*self._recipes[name])
