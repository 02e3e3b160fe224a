"""The live settings as reviewers see them: their state, their history, and the hours' form."""
