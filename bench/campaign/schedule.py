"""Which faults are made, and when: spread over the load, in lanes that run side by side."""

import itertools
from collections import Counter
from functools import partial

from bench.campaign.faults import NotMade
from bench.campaign.targets import SHOP_STEPS, TOOL_STEPS
from bench.campaign.traps import TO_RECONCILE

_SMTP_STEPS = ("CONNECT", "AUTH", "MAIL", "RCPT", "DATA", "BODY", "DOT", "ACCEPTED", TO_RECONCILE)
_ACTION_STEPS = (*SHOP_STEPS, *TOOL_STEPS)
_KILL_STEPS = ("ACCEPTED", "SHOP CHANGED", "TOOL DONE", "DOT", "QUIT", "CONNECT", "FETCH", "APPEND")
_KILLS_PER_ROUND_OF_CUTS = 25
_KILLS_PER_SLOW_ROUND = 50


def plan(faults, kills, chance):
    """Returns lanes of (name, fault). Faults that would undo each other share a lane."""
    if not kills:
        return []
    steps = (*_SMTP_STEPS, *_ACTION_STEPS)
    cuts = [(f"cut at {step}", partial(faults.cut_at, step)) for step in steps]
    jumps = [
        ("clock forward", partial(faults.jump_clock, 1)),
        ("clock back", partial(faults.jump_clock, -1)),
    ]
    slow = [
        ("pause in a send", faults.pause_in_a_send),
        ("pause before the final write", faults.pause_before_the_final_write),
        ("database restart", faults.restart_database),
        ("full disk", faults.fill_disk),
    ]
    slow_rounds = max(1, kills // _KILLS_PER_SLOW_ROUND)
    lanes = [
        list(itertools.islice(itertools.cycle(_kills(faults)), kills)),
        cuts * max(1, kills // _KILLS_PER_ROUND_OF_CUTS) + jumps * slow_rounds,
        slow * slow_rounds,
    ]
    return [chance.sample(lane, len(lane)) for lane in lanes]


def _kills(faults):
    """Lists the kills, the most telling first, since a short campaign takes only a few."""
    at_random = [
        (f"kill {role} at random", partial(faults.kill_at_random, role))
        for role in ("server", "agent", "courier")
    ]
    steps = dict.fromkeys((*_KILL_STEPS, *_SMTP_STEPS, *_ACTION_STEPS))
    aimed = [(f"kill courier at {step}", partial(faults.kill_at, step)) for step in steps]
    return [*at_random, *aimed, *at_random, at_random[0], *aimed[1:3]]


class Schedule:
    """Keeps the load and the faults in step, so that neither is used up before the other."""

    def __init__(self, lanes, approvals, count_approvals, stop):
        self.made = Counter()
        self.not_made = {}
        self.lanes = len(lanes)
        self._lanes = lanes
        self._done = [0] * len(lanes)
        self._approvals = approvals
        self._count_approvals = count_approvals
        self._stop = stop

    @property
    def kills(self):
        return sum(count for name, count in self.made.copy().items() if name.startswith("kill"))

    @property
    def is_finished(self):
        all_made = self._done == [len(lane) for lane in self._lanes]
        return all_made and self._count_approvals() >= self._approvals

    @property
    def wants_load(self):
        shares = [
            (done + 2) / len(lane) for done, lane in zip(self._done, self._lanes, strict=True)
        ]
        return self._count_approvals() < self._approvals * min([1, *shares])

    def run_lane(self, number):
        lane = self._lanes[number]
        for index, (name, fault) in enumerate(lane):
            while self._count_approvals() < self._approvals * index / len(lane):
                if self._stop.wait(0.05):
                    return
            try:
                fault()
                self.made[name] += 1
            except NotMade as reason:
                self.not_made[name] = str(reason)
            self._done[number] += 1
