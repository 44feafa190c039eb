"""What the people, and not the simulation, leave uncertain."""
