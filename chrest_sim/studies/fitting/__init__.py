"""Runs a search, from its first check to its final results."""
