"""The agent: runs the models. It has no database and no credential but its own token."""
