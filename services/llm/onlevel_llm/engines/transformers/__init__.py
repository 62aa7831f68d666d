"""Unquantised models on transformers and torch: CPU, CUDA or Apple."""
