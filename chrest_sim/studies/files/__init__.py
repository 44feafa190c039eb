"""Users' files: writing them safely, and noticing when they change."""
