"""Accuracy, speed and memory of the local classifier, on its validation mails.

Run `uv run bench/classifier.py`; add `--mistakes` to list the mails that it gets wrong.
"""

import argparse
import resource
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "training"))

from corpus import VALIDATION_SETS, Mail, validation_mails

from sayso.desk.classification import Classification
from sayso.processes.agent.classifier import LocalClassifier


@dataclass(frozen=True)
class Result:
    mail: Mail
    answer: Classification
    milliseconds: float

    @property
    def label(self) -> str:
        if self.answer.category == "mixed_or_unclear":
            return "mixed" if self.answer.topic else "unclear"
        return "status" if self.answer.category == "status_request" else "other"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mistakes", action="store_true")
    options = parser.parse_args()

    started = time.perf_counter()
    classifier = LocalClassifier.load()
    print(f"Loaded in {time.perf_counter() - started:.1f} s")
    for name in VALIDATION_SETS:
        results = [run(classifier, mail) for mail in validation_mails(name)]
        print(f"\n{name}")
        print_figures(results)
        if options.mistakes:
            print_mistakes(results)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"\nPeak memory {peak / 1e6:.0f} MB")


def run(classifier: LocalClassifier, mail: Mail) -> Result:
    started = time.process_time()
    answer = classifier.classify(mail.question())
    return Result(mail, answer, 1000 * (time.process_time() - started))


def print_figures(results: list[Result]) -> None:
    pure = [each for each in results if each.mail.label == "status"]
    rest = [each for each in results if each.mail.label != "status"]
    figures = {
        "Passed": [each.label == "status" for each in pure],
        "Wrongly passed": [each.label == "status" for each in rest],
        "Stopped for the right reason": [each.label == each.mail.label for each in rest],
        "Right language": [each.answer.language == each.mail.language for each in results],
    }
    for name, hits in figures.items():
        print(f"  {name}: {sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})")
    times = [each.milliseconds for each in results]
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"  CPU time: mean {statistics.mean(times):.0f} ms, 95th percentile {slow:.0f} ms")


def print_mistakes(results: list[Result]) -> None:
    for each in results:
        if each.label != each.mail.label:
            print(f"  {each.mail.label} taken for {each.label}: {each.answer.sentence!r}")


if __name__ == "__main__":
    main()
