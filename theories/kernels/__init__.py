"""Compiled equals of the object models, each loaded only when its theory simulates a cohort."""
