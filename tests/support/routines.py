"""Steps the server's timed jobs, and moves the clock to a time of the week."""

from datetime import datetime, time, timedelta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def run_routines(sayso, *names):
    for name in names:
        sayso.run_server_job(name)


def go_to(sayso, moment):
    """The next such moment in the business's time zone, as in "monday 08:00"."""
    day, hour = moment.split()
    zone = sayso.services.config.working_hours.zone
    now = sayso.clock().astimezone(zone)
    date = now.date() + timedelta(days=(_DAYS.index(day) - now.weekday()) % 7)
    then = datetime.combine(date, time.fromisoformat(hour), zone)
    then += timedelta(days=7 * (then < now))
    sayso.clock.advance(seconds=then.timestamp() - now.timestamp())
