"""`audit overlap`."""
