"""Runs an MCP server's command with only the named variables, and ends it with the courier.

    python tether.py COURIER_PID NAME,NAME COMMAND...

The SDK adds variables of its own choice. It also leaves a server running when its client is
killed, and one that is hung or busy never notices that its input has closed.
"""

import os
import signal
import subprocess
import sys
import threading

_LOOK_SECONDS = 0.5


def main(courier: str, names: str, *command: str) -> None:
    environment = {name: os.environ[name] for name in names.split(",") if name in os.environ}
    server = subprocess.Popen(command, env=environment)
    if sys.platform == "win32":  # The SDK's job object ends with the courier.
        sys.exit(server.wait())

    ended = threading.Thread(target=server.wait)
    ended.start()
    # The SDK's SIGTERM goes to the whole group. We outlast it, for a server that ignores it.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while ended.is_alive() and os.getppid() == int(courier):
        ended.join(_LOOK_SECONDS)
    ended.join(_LOOK_SECONDS)  # A moment to end by itself.
    os.killpg(os.getpid(), signal.SIGKILL)  # The SDK made us the leader of a new group.


if __name__ == "__main__":
    main(*sys.argv[1:])
