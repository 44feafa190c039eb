"""Local searches: restarts of CMA-ES, Gauss-Newton steps, and trials beyond the bounds."""
