"""The conversation page and study mode, as static files."""
