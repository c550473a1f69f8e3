"""`tune`: teach a model from examples, and write a folder that any command takes."""
