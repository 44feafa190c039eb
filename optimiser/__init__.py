"""Searches parameter spaces, knowing nothing of theories or tasks but their names and scores."""
