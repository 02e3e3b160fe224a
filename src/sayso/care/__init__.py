"""Looking after an installation over the years.

- `backup` writes an `archive`. `restore` reads it back, and `reopening` makes that safe to run.
- `retention` and `forgetting` choose what `erasure` blanks, and `compaction` cleans the file.
- `rotation` replaces keys, and `moving` goes from SQLite to PostgreSQL.
"""
