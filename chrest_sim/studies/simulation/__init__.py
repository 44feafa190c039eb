"""One model at a time: its predictions, its trials, and a participant saved halfway."""
