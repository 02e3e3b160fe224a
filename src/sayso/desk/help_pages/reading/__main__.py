"""The process that reads one page: its bytes come in, and its passages or a refusal go out."""

import json
import sys

from sayso.desk.help_pages.reading import read_here
from sayso.desk.help_pages.reading.lines import TOO_COSTLY, Unreadable
from sayso.memory import limit_memory

MAX_MEMORY_BYTES = 1024**3


def _answer(data: bytes, name: str) -> object:
    try:
        return [vars(each) for each in read_here(data, name)]
    except Unreadable as error:
        return str(error)
    except MemoryError:
        return TOO_COSTLY


if __name__ == "__main__":
    limit_memory(MAX_MEMORY_BYTES)
    json.dump(_answer(sys.stdin.buffer.read(), sys.argv[1]), sys.stdout)
