from sayso.records.rows.numbers import *  # noqa: F403
