"""Looks after an installation's data.

- `backup` writes an `archive`, and `restore` reads it back.
- `forget` erases one person, whom `person` finds in what is stored.
- `rotate_keys` replaces keys, and `copy_database` moves from SQLite to PostgreSQL.
"""
