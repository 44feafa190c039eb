"""What a search found, as plain data and as read from its archive."""
