"""Wires theories, tasks and the optimiser together."""

# Here, so that the command line can show them without importing the rest.
DEFAULT_DATA_SETS = 20
DEFAULT_REFIT_GENERATIONS = 300
# About as many generations pass before the stopping rule is met.
USUAL_LENGTH = 250
