"""Shows things to people."""
