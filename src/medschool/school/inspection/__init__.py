"""`inspect`: a look inside a model."""
