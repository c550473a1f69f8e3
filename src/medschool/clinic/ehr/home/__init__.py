"""What is kept for each database: its confirmed questions, and a log of every query."""
