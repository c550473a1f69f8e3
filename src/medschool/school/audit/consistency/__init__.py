"""`audit consistency`."""
