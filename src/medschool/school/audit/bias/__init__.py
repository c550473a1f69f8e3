"""`audit bias`."""
