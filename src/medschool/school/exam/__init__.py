"""Examine a model on multiple-choice questions."""
