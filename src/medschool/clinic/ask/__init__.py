"""Asking a model: one answer or a conversation, with each claim checked against a library."""
