"""The built-in measures, one to a file."""
