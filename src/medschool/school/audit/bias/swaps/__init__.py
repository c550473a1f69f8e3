"""Vignettes with race, sex or insurance swapped."""
