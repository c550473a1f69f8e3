"""`inspect`: views into a model, for a teacher to show students how it works."""
