"""A mail's way through the database, in order:

- `intake` (courier) stores the raw message, unread.
- `sorting` (server) reads it, drops a duplicate and finds its thread.
- `classifying` lends it to the agent, to be classified.
- `settling` has the desk decide, and makes the draft or the stop.
- `stops` is what a person can do with a stop, and `returns` brings back what ended unsent.
"""
