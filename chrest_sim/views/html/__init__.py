"""Offline pages, and what notebooks show."""
