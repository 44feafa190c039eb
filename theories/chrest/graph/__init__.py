"""CHREST in plain Python, which is its definition. Long-term memory is a networkx graph."""
