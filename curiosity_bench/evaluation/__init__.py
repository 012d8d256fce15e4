"""Held-out episodes, maps and videos."""
