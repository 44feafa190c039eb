"""Makes a task, with its human values, of the rows of a table."""
