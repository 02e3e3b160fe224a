"""Caps the memory of a process that reads a file which may be hostile."""

import sys
from contextlib import suppress


def limit_memory(max_bytes: int) -> None:
    """Make allocations beyond this fail, where the system can. A crash leaves no core file."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # It is lower already, or this is macOS.
            resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
