"""Aims a fault at one step of a send. Each courier has its own proxies, so a step names it."""

import threading
from concurrent.futures import Future

from tests.support.proxies import ImapProxy, SmtpProxy

TO_RECONCILE = "ACCEPTED with a Bcc"

_IMAP_STEPS = {"FETCH": b"BODY.PEEK[]", "APPEND": b" APPEND "}


class Traps:
    def __init__(self):
        self._lock = threading.Lock()
        self._set = []

    def set(self, step, action):
        """Sets a trap for the next courier at that step, and returns a future of that courier.

        `action` gets the courier, which waits meanwhile, and returns the proxy's answer.
        """
        sprung = Future()
        with self._lock:
            self._set.append((step, action, sprung))
        return sprung

    def is_set(self, step):
        return any(trap[0] == step for trap in self._set)

    def reach(self, step, courier):
        with self._lock:
            self._set = [trap for trap in self._set if not trap[2].cancelled()]
            trap = next((trap for trap in self._set if trap[0] == step), None)
            if not (trap and courier.take()):
                return None
            self._set.remove(trap)
        _, action, sprung = trap
        if not sprung.set_running_or_notify_cancel():
            courier.release()
            return None
        try:
            answer = action(courier)
        except Exception as error:
            sprung.set_exception(error)
            return None
        sprung.set_result(courier)
        return answer


class _Trapped:
    def __init__(self, servers, traps, current_process):
        super().__init__(servers)
        self._traps = traps
        self._current_process = current_process
        self._connection = threading.local()

    def serve(self, client):
        # A connection can outlive its process, and must not be taken for the successor's.
        self._connection.process = self._current_process()
        self._connection.stages = []
        super().serve(client)

    def _reach(self, step):
        return self._traps.reach(step, self._connection.process)


class TrappedSmtp(_Trapped, SmtpProxy):
    def fault_at(self, stage):
        self._connection.stages.append(stage)
        has_a_bcc = self._connection.stages.count("RCPT") > 1
        if stage == "ACCEPTED" and has_a_bcc and self._traps.is_set(TO_RECONCILE):
            return self._reach(TO_RECONCILE)
        return self._reach(stage)


class TrappedImap(_Trapped, ImapProxy):
    def lets_through(self, command):
        for step, words in _IMAP_STEPS.items():
            if words in command:
                self._reach(step)
        return True
