"""One training loop, its objectives, and the weights that it changes."""
