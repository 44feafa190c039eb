"""Reads what a table's columns mean: stimuli, responses, times and who gave them."""
