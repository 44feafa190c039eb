"""Offline pages, filled from templates."""
