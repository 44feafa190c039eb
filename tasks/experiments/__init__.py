"""Experiments that come from somewhere other than a study file."""
