"""Learned and scripted agents."""
