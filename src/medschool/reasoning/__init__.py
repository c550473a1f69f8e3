"""Strategies: each is a small async function over one question."""
