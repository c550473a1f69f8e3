"""A study's figures, charts and pages."""
