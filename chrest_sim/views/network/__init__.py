"""CHREST's discrimination network: drawn, replayed, and written for other tools."""
