"""`audit sycophancy`."""
