"""Talking to other systems over HTTP."""
