"""Wires theories, tasks and the optimiser together."""
