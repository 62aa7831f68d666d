"""The HTTP server: the OpenAI-compatible endpoint, the web page, health checks and metrics."""
