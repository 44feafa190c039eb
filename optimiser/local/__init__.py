"""Improves single models by CMA-ES, and tries them beyond their ranges."""
