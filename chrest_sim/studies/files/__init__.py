"""Opens archives, and notices when the files that their data came from have changed."""
