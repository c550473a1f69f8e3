"""SQLite files with a format version, for what people enter in pages."""
