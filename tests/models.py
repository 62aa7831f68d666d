"""The models that tests run."""

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KNOWING_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
"""The smallest that answers most everyday questions rightly."""
