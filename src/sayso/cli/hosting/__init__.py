"""Keeps Sayso running: as a service of systemd or launchd, or in containers."""
