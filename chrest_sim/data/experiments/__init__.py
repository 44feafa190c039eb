"""Makes experiments of what a study file says: planned ones, and replays of real trials."""
