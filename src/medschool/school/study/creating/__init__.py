"""`study create`: from sources of answers to a blinded, assigned study."""
