"""A paper's reproduction as tables and figures."""
