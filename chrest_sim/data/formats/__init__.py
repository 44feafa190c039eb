"""Turns a file of any format into one table, with its columns as they were saved."""
