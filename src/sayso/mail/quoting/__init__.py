"""Tells what a sender typed from the history that their client quoted. Start at `reply_text`."""
