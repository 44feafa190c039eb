"""Takes participants through experiments: one at a time, or in cohorts."""
