from sayso.records.rows.cells import *  # noqa: F403
