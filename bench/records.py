"""Times loading and looking up CSV records: python bench/records.py [--rows N]

Each size is measured in a new process, so that its peak memory is its own. Unix only.
"""

import argparse
import csv
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from sayso.records.file import Settings, Source

LOOKUPS = 20_000
HEADER = ("order", "customer", "email", "status", "ordered", "tracking", "notes")
STATUSES = ("shipped", "in review", "awaiting customer documents", "cancelled")
COLUMNS = {"id": "order", "status": "status", "contacts": "email", "name": "customer"}


def order(number: int) -> str:
    return f"SO-{1_000_000 + number}"


def write(path: Path, rows: int, version: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        writer.writerows(
            (
                order(number),
                f"Zoë Example {number}",
                f"customer{number // 3}@customer.example",
                STATUSES[(number + version) % len(STATUSES)],
                f"2026-{number % 12 + 1:02}-{number % 28 + 1:02}",
                f"1Z{number * 7919:016}",
                "Rang twice, no answer",
            )
            for number in range(rows)
        )
    os.utime(path, (time.time() - 60,) * 2)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Returns the seconds that the work takes, on the clock and of the processor."""
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def lookup_microseconds(source: Source, rows: int) -> float:
    def look_up(record_id: str) -> float:
        began = time.perf_counter()
        (record,) = source.lookup(record_id)
        took = time.perf_counter() - began
        assert record.id == record_id
        return took * 1e6

    chance = random.Random(1)
    return statistics.median(look_up(order(chance.randrange(rows))) for _ in range(LOOKUPS))


def measure(rows: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "orders.csv"
        declared = {"columns": COLUMNS | {"date": "ordered"}, "facts": {"tracking": "tracking"}}
        source = Source(Settings.model_validate({"kind": "file", "path": path} | declared))
        figures = {}
        for version, step in enumerate(("Load", "Reload")):
            write(path, rows, version)
            figures[f"{step}, s"], figures[f"{step}, CPU s"] = timed(source.id_shapes)
            figures[f"Peak after {step.lower()}, MB"] = peak_megabytes()
        figures["Median lookup, µs"] = lookup_microseconds(source, rows)
        contact = timed(lambda: source.of_contact("customer7@customer.example", 5))
        figures["One contact's records, CPU ms"] = contact[1] * 1000
        return {"File, MB": path.stat().st_size / 1e6} | figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    sizes = (1000, parser.parse_args().rows)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(measure, sizes)
    print(f"| | {sizes[0]:,} rows | {sizes[1]:,} rows |\n| --- | --: | --: |")
    for name in small:
        print(f"| {name} | {small[name]:.1f} | {large[name]:.1f} |")
    ratio = large["Median lookup, µs"] / small["Median lookup, µs"]
    print(f"\nA lookup takes {ratio:.2f} times as long.")


if __name__ == "__main__":
    main()
