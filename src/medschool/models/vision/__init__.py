"""Showing pictures to a local model."""
