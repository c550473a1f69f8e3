"""`serve`: models behind an OpenAI-compatible API, and a chat page."""
