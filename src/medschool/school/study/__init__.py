"""Blinded rating studies."""
