"""A search's figures, and the page that gathers them."""
