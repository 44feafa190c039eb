"""Evolves a new theory from named mechanisms, and tests it on people who were held out."""
