"""Reads people's tables and study files, and drafts a study file for a table."""
