"""`search`: the passages of a library that best answer a query."""
