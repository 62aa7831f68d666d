"""The LLM service: messages and chosen tokens in, the top-k next tokens out."""
