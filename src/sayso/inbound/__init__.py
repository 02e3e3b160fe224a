"""A mail's way through the database. Each step leaves its result there, and calls no other:

1. `intake` (courier) stores the raw message, unread.
2. `sorting` (server) reads it, drops a duplicate, finds its thread, and makes it an item.
3. `classifying` lends its text to the agent.
4. `settling` has the desk decide, and makes the draft or the stop.

From there a draft is the gate's: `checks` keeps its conditions true, and `returns` brings back
one that ends unsent. `stops` is what a person can do with a stop. The other modules serve these.
"""
