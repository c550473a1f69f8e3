"""`study export`: tidy tables and training data."""
