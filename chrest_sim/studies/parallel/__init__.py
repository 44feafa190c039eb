"""Shares simulations among threads, processes or a cluster."""
