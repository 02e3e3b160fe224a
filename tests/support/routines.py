"""The server's routines, stepped by hand."""

from datetime import datetime, time, timedelta

from sayso.processes.server import jobs

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def steps_of(sayso):
    return {each.name: each.step for each in jobs.of_the_leader(sayso.app.state.server)}


def run_routines(sayso, *names):
    steps = steps_of(sayso)
    for name in names:
        steps[name]()


def go_to(sayso, moment):
    """The next such moment in the business's time zone, as in "monday 08:00"."""
    day, hour = moment.split()
    zone = sayso.services.config.working_hours.zone
    now = sayso.clock().astimezone(zone)
    date = now.date() + timedelta(days=(_DAYS.index(day) - now.weekday()) % 7)
    then = datetime.combine(date, time.fromisoformat(hour), zone)
    then += timedelta(days=7 * (then < now))
    sayso.clock.advance(seconds=then.timestamp() - now.timestamp())
