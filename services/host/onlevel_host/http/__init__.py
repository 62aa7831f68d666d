"""The HTTP side of a server: the OpenAI-compatible endpoint, the page, health and metrics."""
