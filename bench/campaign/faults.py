"""The faults. Each returns once it has been made, and raises NotMade if it could not be."""

import time
from contextlib import closing, contextmanager
from itertools import cycle

from bench.campaign.clock import JUMPS, NOTICED_SECONDS
from sayso.gate.claims import LEASE
from sayso.store import Database
from tests.support.proxies import SmtpProxy

_TIMEOUT_SECONDS = 120
_PAST_THE_LEASE = LEASE.total_seconds() + 1.5  # By then a background job has given the claim up.
_DISK_IS_FULL = (b"SQLITE_FULL", b"No space left on device")


class NotMade(Exception):
    pass


class Faults:
    def __init__(self, stage, chance, stop):
        self._stage = stage
        self._chance = chance
        self._stop = stop
        self._waiting_for_load = []
        self._jumps = {way: zip(cycle(JUMPS), cycle(stage.clocks)) for way in (1, -1)}

    @property
    def need_load(self):
        return bool(self._waiting_for_load)

    def kill_at_random(self, role):
        def take_one():
            processes = [each for each in self._stage.fleet.processes.values() if each.role == role]
            self._chance.shuffle(processes)
            return next((each for each in processes if each.take()), None)

        victim = self._until(take_one, f"no {role} was running")
        with self._under_load():
            self._stop.wait(self._chance.uniform(0.1, 0.6))
            if victim.was_killed:  # A restart of SQLite came first.
                self.kill_at_random(role)
            else:
                victim.kill()

    def kill_at(self, step):
        self._catch(step, lambda courier: courier.kill())

    def cut_at(self, step):
        self._catch(step, lambda courier: courier.release() or SmtpProxy.DROP)

    def pause_in_a_send(self):
        step = self._chance.choice(("CONNECT", "RCPT", "DOT", "ACCEPTED"))
        self._resume_late(self._catch(step, lambda courier: courier.pause()))

    def pause_before_the_final_write(self):
        """Pauses a courier that has sent the text, while a write lock delays its lease check."""
        with closing(Database(self._stage.site.database_url)) as database:
            lock = database.write()
            courier = self._catch("DATA", lambda _: lock.__enter__() and None)
            time.sleep(0.3)
            courier.pause()
            lock.__exit__(None, None, None)
        self._resume_late(courier)

    def restart_database(self):
        """Crashes the database in a send. With SQLite, it kills all that have the file open."""
        postgres = self._stage.postgres
        crash = postgres.crash if postgres else self._stage.fleet.kill_all
        self._catch("ACCEPTED", lambda _: crash()).release()
        if postgres:
            postgres.revive()

    def fill_disk(self):
        stage = self._stage
        if stage.disk.why_not:
            raise NotMade(stage.disk.why_not)
        before = stage.count_in_logs(*_DISK_IS_FULL)
        with stage.disk.full(), self._under_load():
            self._until(
                lambda: stage.count_in_logs(*_DISK_IS_FULL) > before, "no write failed", 0.5
            )
            self._stop.wait(2)
        if stage.postgres:
            stage.postgres.revive()

    def jump_clock(self, direction):
        seconds, clock = next(self._jumps[direction])
        if clock.why_not:
            raise NotMade(clock.why_not)
        with clock.off_by(direction * seconds), self._under_load():
            self._stop.wait(NOTICED_SECONDS + 1)

    def _resume_late(self, courier):
        self._stop.wait(_PAST_THE_LEASE)
        courier.resume()
        courier.release()

    def _catch(self, step, action):
        sprung = self._stage.traps.set(step, action)
        try:
            with self._under_load():
                self._until(sprung.done, f"no courier came to {step}")
        except NotMade:
            if sprung.cancel():
                raise
        return sprung.result()

    def _until(self, look, otherwise, pause=0.05):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not (found := look()):
            if self._stop.wait(pause) or time.monotonic() > deadline:
                raise NotMade(otherwise)
        return found

    @contextmanager
    def _under_load(self):
        self._waiting_for_load.append(True)
        try:
            yield
        finally:
            self._waiting_for_load.pop()
