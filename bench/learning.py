"""What the classifier gains by importing half of a set of messages, measured on the other half.

Run `uv run python -m bench.learning FILE`, with JSON lines of `{text, requests}`. The lessons are
bare texts, and the other half comes under the subject "Order 1042".
"""

import argparse
import random
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sayso.cli.teaching import read_examples
from sayso.desk.classification import Question
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.reading import Reading
from sayso.processes.agent.classifier.verdict import Verdict, decide
from sayso.processes.agent.learning.analogy import is_answerable
from sayso.processes.agent.learning.knowledge import learn
from sayso.processes.agent.learning.memory import Example, Trace


@dataclass(frozen=True)
class Message:
    """One text, read both as a lesson and as a mail."""

    lesson: Example
    mail: Question
    reading: Reading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--splits", type=int, default=100)
    options = parser.parse_args()

    model, check_set = LocalClassifier.load(), CheckSet.load()
    messages = [read(model, each.text, each.requests) for each in read_examples(options.file)]
    before, after, seconds, uses = [], [], [], Counter()
    for seed in range(options.splits):
        shuffled, half = random.Random(seed).sample(messages, len(messages)), len(messages) // 2
        taught, others = shuffled[:half], shuffled[half:]
        started = time.process_time()
        knowledge = learn([each.lesson for each in taught], check_set, model.thresholds)
        seconds.append(time.process_time() - started)
        uses.update(knowledge.uses)
        shipped = [decide(each.reading.scores, model.thresholds) for each in others]
        learnt = [knowledge.judge(e.mail, e.reading.vector, e.reading.scores) for e in others]
        before.append(figures(others, shipped))
        after.append(figures(others, learnt))

    print("| Figure | Before | After | Splits in which it rises | Falls |")
    print("| --- | --: | --: | --: | --: |")
    for name in before[0]:
        old, new = ([split[name] for split in each] for each in (before, after))
        rises, falls = sum(map(float.__lt__, old, new)), sum(map(float.__gt__, old, new))
        means = f"{statistics.mean(old):.1%} | {statistics.mean(new):.1%}"
        print(f"| {name} | {means} | {rises} | {falls} |")
    print("\n" + ", ".join(f"{use.in_words}: {uses[use] / uses.total():.0%}" for use in uses))
    print(f"Learning took {statistics.mean(seconds):.2f} s of CPU, once the texts had been read.")


def read(model: LocalClassifier, text: str, requests: tuple) -> Message:
    bare = Question(subject="", text=text)
    mail = Question(subject="Order 1042", text=text, typed_ids=("1042",))
    as_taught = model.read(bare)
    lesson = Example(Trace.of(bare, as_taught.vector, as_taught.scores), requests, "one import")
    return Message(lesson, mail, model.read(mail))


def figures(messages: Sequence[Message], verdicts: Sequence[Verdict]) -> dict[str, float]:
    """Each figure as a share of all the messages."""
    counts = Counter()
    for message, verdict in zip(messages, verdicts, strict=True):
        is_right = set(verdict.requests) == set(message.lesson.requests)
        is_answered = is_answerable(verdict)
        is_status = is_answered and verdict.requests == ("status",)
        counts["First request right"] += verdict.requests[0] in message.lesson.requests
        counts["Right drafts of a status-only desk"] += is_status and is_right
        counts["Wrong drafts of a status-only desk"] += is_status and not is_right
        counts["Sure of the right playbooks"] += is_answered and is_right
        counts["Sure of wrong playbooks"] += is_answered and not is_right
    return {name: count / len(messages) for name, count in counts.items()}


if __name__ == "__main__":
    main()
