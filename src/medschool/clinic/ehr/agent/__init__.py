"""A model that writes a query, runs it, finds the cause of an error, and tries again."""
