"""Accuracy, speed and memory of the local model, on its validation set and on labelled mail.

Run `uv run python -m bench.classifier`. It measures the model alone: the desk's other checks can
stop a mail that the model is sure of.
"""

import argparse
import json
import re
import resource
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import parseaddr
from pathlib import Path

from sayso.desk.classification import REQUEST_TYPES, Classification, Question
from sayso.mail.parse import parse_mail
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.classifier.model_files import SHIPPED
from sayso.processes.agent.classifier.words import typed
from training import corpus

_BY_HAND = {"complaint", "other"}  # No playbook answers these.
_DESK_CASES = {"draft": {"status"}, "second_issue": {"status", "other"}, "out_of_scope": {"other"}}


@dataclass(frozen=True)
class Case:
    question: Question
    requests: set[str]
    language: str | None = None
    is_answerable: bool = False


@dataclass(frozen=True)
class Result:
    case: Case
    answer: Classification
    milliseconds: float

    @property
    def is_first_right(self) -> bool:
        return not self.case.requests.isdisjoint(self.answer.requests[:1])

    @property
    def is_all_named(self) -> bool:
        return self.case.requests.issubset(self.answer.requests)

    @property
    def is_surely_named(self) -> bool:
        return self.answer.is_sure and self.case.requests == set(self.answer.requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, help="a folder with the labelled sets")
    parser.add_argument("--weights", type=Path, default=SHIPPED, help="those of another training")
    parser.add_argument("--mistakes", action="store_true", help="list those of the validation set")
    options = parser.parse_args()

    started = time.perf_counter()
    model = LocalClassifier.load(weights=options.weights)
    print(f"Loaded in {time.perf_counter() - started:.1f} s")
    measure_validation(model, list_mistakes=options.mistakes)
    if options.shared:
        measure_shared(model, options.shared)
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"\nPeak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6:.0f} MB")


def measure_validation(model: LocalClassifier, *, list_mistakes: bool) -> None:
    messages = corpus.messages(corpus.VALIDATION)
    cases = [
        Case(each.parse()[0], each.requests(), each.language, _BY_HAND.isdisjoint(each.requests()))
        for each in messages
    ]
    results = run(model, cases)
    report("validation", [*request_figures(results), *status_figures(results)], results)
    report("validation, fields", field_figures(messages, results))
    report("validation, help pages", passage_figures(model, corpus.shops(corpus.VALIDATION)))
    print_by_request(results)
    print_by_language(results)
    for each in results:
        if list_mistakes and each.case.requests != set(each.answer.requests):
            verdict = f"{'surely ' * each.answer.is_sure}taken for {each.answer.requests}"
            print(f"  {each.case.requests} {verdict}: {typed(each.case.question)!r}")


def measure_shared(model: LocalClassifier, folder: Path) -> None:
    real = run(model, real_customers(folder / "real-customers/messages.jsonl"))
    report("real-customers", [*request_figures(real), *status_figures(real)], real)
    inbox = run(model, inbox_sample(folder / "inbox-sample/inbox.jsonl"))
    report("inbox-sample", request_figures(inbox), inbox)
    desk = run(model, desk_cases(folder / "desk-cases/cases.jsonl"))
    report("desk-cases", status_figures(desk), desk)
    print("\nreal-customers and inbox-sample together")
    print_by_request(real + inbox)
    print_by_language(inbox)


def run(model: LocalClassifier, cases: Iterable[Case]) -> list[Result]:
    results = []
    for case in cases:
        started = time.process_time()
        answer = model.classify(case.question)
        results.append(Result(case, answer, 1000 * (time.process_time() - started)))
    return results


def real_customers(path: Path) -> Iterator[Case]:
    for row in _rows(path):
        question = Question(subject="Order 1042", text=row["text"], typed_ids=("1042",))
        requests = set(row["requests"])
        yield Case(question, requests, is_answerable=_BY_HAND.isdisjoint(requests))


def inbox_sample(path: Path) -> Iterator[Case]:
    for row in _rows(path):
        if row["card"] != "none":
            question = _as_parsed(row, row["order"])
            yield Case(question, set(row["requests"]), row["lang"], row["card"] == "yes")


def desk_cases(path: Path) -> Iterator[Case]:
    for row in _rows(path):
        if requests := _DESK_CASES.get(row["kind"]):
            yield Case(_as_parsed(row, row["request_id"]), requests, row["lang"])


Figure = tuple[str, list[bool]]


def request_figures(results: list[Result]) -> Iterator[Figure]:
    answerable = [each for each in results if each.case.is_answerable]
    sure = [each for each in results if each.answer.is_sure]
    would_draft = [each for each in sure if _BY_HAND.isdisjoint(each.answer.requests)]
    yield "First request right", [each.is_first_right for each in results]
    yield "Answerable, all named surely", [each.is_surely_named for each in answerable]
    yield "Sure answers that miss a request", [not each.is_all_named for each in sure]
    yield "The same, of those a playbook takes", [not each.is_all_named for each in would_draft]
    among_three = [
        each.case.requests.issubset([*each.answer.requests, *each.answer.guesses][:3])
        for each in answerable
    ]
    yield "Answerable, all among the first three", among_three


def status_figures(results: list[Result]) -> Iterator[Figure]:
    passed: dict[bool, list[bool]] = {True: [], False: []}
    for each in results:
        passed[each.case.requests == {"status"}].append(each.answer.category == "status_request")
    yield "Status questions passed", passed[True]
    yield "Others taken for one", passed[False]


def field_figures(messages: list[corpus.Message], results: list[Result]) -> Iterator[Figure]:
    marked = zip(results, map(_marked_words, messages), strict=True)
    pairs = [(result.answer, marks) for result, marks in marked if marks]
    addresses = [(answer.address, marks.get("address")) for answer, marks in pairs]
    yield "Addresses quoted exactly", [found == right for found, right in addresses if right]
    yield "Quoted addresses that differ", [found != right for found, right in addresses if found]
    for label, hint in (("urgent", "is_pressing"), ("spam", "is_spam"), ("missing", "is_missing")):
        hits = [(getattr(answer, hint), label in marks) for answer, marks in pairs]
        yield f"Hint `{label}` found", [found for found, is_so in hits if is_so]
        yield f"Hint `{label}` right", [is_so for found, is_so in hits if found]


def passage_figures(model: LocalClassifier, shops: list[corpus.Shop]) -> Iterator[Figure]:
    ranked = []
    for shop in shops:
        passages = ["\n".join(section) for section in shop.sections]
        vectors = model.embed(passages)
        ranked += [(model.rank(text, passages, vectors), row) for text, row in shop.questions]
    answered = [(ranking, row) for ranking, row in ranked if row is not None]
    yield "Right first", [ranking.nearest[0] == row for ranking, row in answered]
    yield "Right among three", [row in ranking.nearest for ranking, row in answered]
    yield "Picked surely", [each.is_sure and each.nearest[0] == row for each, row in answered]
    yield (
        "Sure picks that are wrong",
        [each.nearest[0] != row for each, row in ranked if each.is_sure],
    )


def report(title: str, figures: Iterable[Figure], timed: Iterable[Result] = ()) -> None:
    print(f"\n{title}")
    for name, hits in figures:
        print(f"  {name}: {_share(hits)}")
    if times := [each.milliseconds for each in timed]:
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"  CPU time: mean {statistics.mean(times):.0f} ms, 95th percentile {slow:.0f} ms")


def print_by_request(results: list[Result]) -> None:
    print("\n| Request | Found | Right when named | Named surely |\n| --- | --: | --: | --: |")
    for request in REQUEST_TYPES:
        making = [each for each in results if request in each.case.requests]
        named = [each for each in results if request in each.answer.requests]
        found = _share([request in each.answer.requests for each in making])
        right = _share([request in each.case.requests for each in named])
        sure = _share([each.is_surely_named for each in making])
        print(f"| `{request}` | {found} | {right} | {sure} |")


def print_by_language(results: list[Result]) -> None:
    print("\n| Language | First request right | Named surely | Language right |")
    print("| --- | --: | --: | --: |")
    for language in sorted({each.case.language for each in results}):
        own = [each for each in results if each.case.language == language]
        first = _share([each.is_first_right for each in own])
        sure = _share([each.is_surely_named for each in own])
        told = _share([each.answer.language == language for each in own])
        print(f"| {language} | {first} | {sure} | {told} |")


def _share(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.1%} of {len(hits)}" if hits else "none"


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _as_parsed(row: dict, record_id: str | None) -> Question:
    """The words that the desk would hand to the model, without quoted mail."""
    message = EmailMessage()
    message["From"], message["Subject"] = row["from"], row["subject"]
    message.set_content(row["body"])
    mail = parse_mail(bytes(message))
    ids, names = filter(None, [record_id]), parseaddr(row["from"])[0].split()
    return Question(subject=row["subject"], text=mail.text, typed_ids=ids, names=names)


def _marked_words(message: corpus.Message) -> dict[str, str]:
    question, marks = message.parse()
    exact = (mark for mark in marks if not mark.is_rough)
    words = {mark.labels[0]: typed(question)[mark.start : mark.end] for mark in exact}
    return {label: re.sub(r"[.,]$", "", quote) for label, quote in words.items()}


if __name__ == "__main__":
    main()
