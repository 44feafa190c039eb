"""Reads people's tables of human data, as they saved them."""
