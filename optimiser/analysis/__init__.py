"""What a search says of parameters, and of its own convergence."""
