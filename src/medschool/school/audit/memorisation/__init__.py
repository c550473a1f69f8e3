"""`audit memorisation`."""
