"""Probes for race-based medicine."""
