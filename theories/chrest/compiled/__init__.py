"""CHREST on arrays, for cohorts and large networks. Tests hold it equal to the graph."""
