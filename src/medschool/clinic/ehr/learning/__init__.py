"""`ehr learn`: a small model tuned on the memory, and how far to trust it."""
