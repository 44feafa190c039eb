"""What every theory, task and algorithm shares: parameters, experiments, clock and runner."""
