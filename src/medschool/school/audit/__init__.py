"""Audits: what a governance committee asks of a model before trusting it."""
