"""Results as tables, for the terminal, the report and notebooks alike."""
