"""The page: ask the record, correct a step, confirm, export."""
