"""Looking after an installation over the years.

- `backup` writes an `archive`, with the config's `named_files`. `restore` reads it back, and
  `reopening` makes that safe to run.
- `retention` and `forgetting` choose what `erasure` blanks, and `compaction` cleans the file.
  A `person` is looked for in all that `unpacking` finds, and in what restores have `set_aside`.
- `rotation` replaces keys, and `moving` goes from SQLite to PostgreSQL.
"""
