"""The orchestrator: fuses the LLM with the predictor, token by token."""
