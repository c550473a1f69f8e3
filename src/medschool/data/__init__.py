"""Typed records, and the readers that make them from users' files and public benchmarks."""
