"""Examining modules without training a policy: the checker and the probe."""
