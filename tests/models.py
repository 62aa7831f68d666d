"""The models that tests run."""

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_ENGLISH_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
