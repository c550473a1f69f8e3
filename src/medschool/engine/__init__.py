"""Token ids in, numbers out. Callers send whole prompts; what they share is computed once."""
