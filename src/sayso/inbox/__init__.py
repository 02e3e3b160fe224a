"""A mail's way through the database, one file a step: ingest, parse, classify, decide, reopen."""
