"""Hand-written equals of theories, kept only where they are at least twice as fast."""
