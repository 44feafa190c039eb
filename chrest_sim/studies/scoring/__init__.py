"""Scores models on tasks, sharing the work among threads, processes or a cluster."""
