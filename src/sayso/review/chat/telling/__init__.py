"""From Sayso to a chat, in order:

- `lane` is one chat's thread, and `teller` its wiring.
- `news` reads what has happened, and `sorter` gives each mail and draft a place in the `backlog`.
- `agenda` holds what is to be told, and `attendance` says whether anyone may be pinged.
- `copies`, `showing`, `alarms`, `summary`, `lists` and `daily` each tell one kind of thing.
- `writer` posts it.
"""
