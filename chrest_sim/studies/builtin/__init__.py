"""The built-in studies. Any study file in this folder is found by its name."""
