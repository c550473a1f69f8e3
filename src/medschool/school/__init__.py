"""Jobs that make and measure a model."""
