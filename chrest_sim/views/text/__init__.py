"""Things put into words, whichever view shows them."""
