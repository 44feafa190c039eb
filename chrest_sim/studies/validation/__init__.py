"""Whether a fit is more than flexibility or luck."""
