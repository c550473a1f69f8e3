"""Confirmed questions, and answering one of them again with other values."""
