"""Looking inside a model: its tokens, next-token distribution, attention and embeddings."""
