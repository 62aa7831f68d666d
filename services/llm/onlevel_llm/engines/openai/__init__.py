"""A model behind an OpenAI-compatible server that is already running."""
