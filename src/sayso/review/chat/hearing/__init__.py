"""From a chat to Sayso. `events` finds out who it was, and hands on to `presses` or `commands`."""
