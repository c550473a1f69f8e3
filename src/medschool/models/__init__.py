"""Models as jobs see them: text in, numbers out. Only this package tokenises."""
