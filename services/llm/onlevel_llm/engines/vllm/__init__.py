"""vLLM in this process: one model on one GPU or many."""
