from sayso.records.formats.delimited import *  # noqa: F403
