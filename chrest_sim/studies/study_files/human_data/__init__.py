"""Makes a task's human values of the rows of a table."""
