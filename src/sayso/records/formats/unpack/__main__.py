import marshal
import sys
from contextlib import suppress

from sayso.records.formats.unpack import MAX_MEMORY_BYTES, Refusal
from sayso.records.formats.unpack.sheets import sheets_in


def _limit_memory() -> None:
    """calamine fills in every cell up to the farthest one, and aborts if it cannot."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # It is lower already, or this is macOS.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def _answer(data: bytes, sheet: str) -> bytes:
    try:
        return marshal.dumps([tuple(each) for each in sheets_in(data, sheet)])
    except Refusal as refusal:
        word = str(refusal)
    except MemoryError:
        word = "large"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        word = "large" if "exceed" in str(error).lower() else "damaged"
    return marshal.dumps(word)


if __name__ == "__main__":
    _limit_memory()
    sys.stdout.buffer.write(_answer(sys.stdin.buffer.read(), sys.argv[1]))
