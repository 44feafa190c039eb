"""Turns plain Python functions into compiled ones. It knows no theory and no experiment."""
