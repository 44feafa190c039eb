"""Drafts a study file from data files."""
