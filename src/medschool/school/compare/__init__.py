"""Compare exam runs on the questions that they share."""
