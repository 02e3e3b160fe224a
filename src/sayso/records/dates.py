from sayso.records.rows.dates import *  # noqa: F403
