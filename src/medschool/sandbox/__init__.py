"""Running model-written Python, which can reach nothing but what it is handed."""
