"""One campaign on one database, from the first process to the verdict."""

import logging
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

from bench.campaign import CannotRun, judge
from bench.campaign.faults import Faults
from bench.campaign.load import Load, claims_in
from bench.campaign.schedule import Schedule, plan
from bench.campaign.settling import settle
from bench.campaign.stage import Stage
from sayso.log import start_logging
from sayso.processes.agent.classifier import LocalClassifier
from tests.support import mail_servers, postgres
from tests.support.waiting import eventually

_WORKERS = 3
_SPARE_RECORDS = 3000  # The load goes on for as long as a fault waits for it.
_PROGRESS_SECONDS = 10


def check_the_machine(databases):
    if reason := mail_servers.why_unavailable():
        raise CannotRun(f"{reason}.")
    if "postgresql" in databases and postgres.find_binaries() is None:
        raise CannotRun("PostgreSQL is not installed.")
    start_logging("campaign", logging.ERROR)  # Standard output is for the verdict alone.
    LocalClassifier.load()  # So that no agent is killed in the middle of the download.


def run_campaign(database, approvals, kills, seed, sources):
    began, stop, chance = time.monotonic(), threading.Event(), random.Random(seed)
    folder = Path(tempfile.mkdtemp(prefix="sayso-campaign-"))
    folder.chmod(0o755)  # PostgreSQL runs as another user.
    _say(database, f"logs are in {folder}, which is kept if anything goes wrong")
    with ExitStack() as stack:
        stage = Stage(stack, folder, database, stop)
        load = Load(stage, seed, records=2 * approvals + _SPARE_RECORDS)
        faults = Faults(stage, chance, stop)
        schedule = Schedule(plan(faults, kills, chance), approvals, load.approved.__len__, stop)
        stage.start(sources)
        eventually(stage.fleet.is_at_work, "the processes to start", 180)
        eventually(stage.has_published_its_tool, "the tool to be published", 180)
        _drive(database, load, faults, schedule, stop)
        _say(database, "settling")
        waited_for_the_clock = settle(stage, load)
        evidence = judge.gather(stage, load)
    found = judge.violations(evidence)
    _explain(database, found, schedule.not_made)
    if not any(found.values()):
        shutil.rmtree(folder)
    return _figures(load, schedule, evidence) | {
        "violations": {kind: len(cases) for kind, cases in found.items()},
        "waited_for_the_clock": waited_for_the_clock,
        "unasked_exits": stage.fleet.unasked_exits,
        "seconds": round(time.monotonic() - began),
    }


def _drive(database, load, faults, schedule, stop):
    def is_running():
        return not (schedule.is_finished or stop.is_set())

    def work():
        while is_running():
            if not load.decide_a_desk_card():
                _add_load(load, faults, schedule, stop)

    def review():
        while is_running():
            load.look_at_the_queue()
            stop.wait(0.5)

    with ThreadPoolExecutor(_WORKERS + 1 + schedule.lanes) as pool:
        jobs = [pool.submit(job) for job in (review, *[work] * _WORKERS)]
        jobs += [pool.submit(schedule.run_lane, number) for number in range(schedule.lanes)]
        try:
            _watch(jobs, database, load, schedule)
        except BaseException:
            stop.set()
            raise


def _add_load(load, faults, schedule, stop):
    is_wanted = schedule.wants_load
    if is_wanted or faults.need_load:
        load.start_a_case()
    # A long queue only slows the load, since a clock jump can leave records in it for hours.
    stop.wait(1 if load.is_backed_up else 0 if is_wanted else 0.15)


def _watch(jobs, database, load, schedule):
    while jobs:
        done, jobs = wait(jobs, _PROGRESS_SECONDS, FIRST_EXCEPTION)
        for job in done:
            job.result()
        others = schedule.made.copy().total() - schedule.kills
        _say(
            database,
            f"{len(load.approved)} approvals, {schedule.kills} kills, {others} other faults",
        )


def _figures(load, schedule, evidence):
    reached = {to for to, inbox in evidence.inboxes.items() if inbox}

    def has_left(card):
        effects = load.allowed.get(card["id"], set())
        return card["recipient_id"] in reached or not effects.isdisjoint(evidence.effects)

    return {
        "approvals": len(load.approved),
        "kills": schedule.kills,
        "mails": len(load.mailed),
        "delivered": sum(map(len, evidence.inboxes.values())),
        "actions_ended_as": Counter(
            f"{card['details'].get('kind', 'charge')}, {card['status']}"
            for key, card in evidence.cards.items()
            if key in load.allowed
        ),
        "effects": Counter(each.kind for each in evidence.effects),
        "confirmations": sum(
            bool(claims_in(text)) for inbox in evidence.inboxes.values() for _, text in inbox
        ),
        "approved_ended_as": Counter(
            card["status"] for key, card in evidence.cards.items() if key in load.approved
        ),
        "reconciled": sum(card["reason"] == "reconciled" for card in evidence.cards.values()),
        "left_unknown": Counter(
            f"{card['account']}, {'delivered' if has_left(card) else 'absent'}"
            for card in evidence.cards.values()
            if card["status"] == "send_unknown"
        ),
        "mails_ended_as": Counter(item["outcome"] for item in evidence.items),
        "faults": dict(sorted(schedule.made.items())),
        "not_made": schedule.not_made,
    }


def _explain(database, found, not_made):
    for name, reason in not_made.items():
        _say(database, f"NOT MADE: {name}: {reason}")
    for kind, cases in found.items():
        if cases:
            _say(database, f"VIOLATION: {len(cases)} {kind}, such as {', '.join(cases[:5])}")


def _say(database, words):
    print(f"{time.strftime('%X')} {database}: {words}", file=sys.stderr, flush=True)
