"""A model behind an OpenAI-compatible server. No option is trusted to have been honoured."""
