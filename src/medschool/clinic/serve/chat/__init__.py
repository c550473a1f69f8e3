"""The chat page that `serve`'s link opens."""
