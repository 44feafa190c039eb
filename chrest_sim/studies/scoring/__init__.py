"""Simulates given models, and scores them on tasks."""
