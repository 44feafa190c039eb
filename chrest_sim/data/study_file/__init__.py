"""Study files: TOML that names tables, an experiment, tasks, theories and a search."""
