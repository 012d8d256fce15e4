"""Curiosity rewards, one method a file."""
