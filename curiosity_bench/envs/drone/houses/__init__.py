"""Furnished houses, generated from seeds."""
