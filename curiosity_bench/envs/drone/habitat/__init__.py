"""`env.simulator=habitat`."""
