"""`audit triage`."""
