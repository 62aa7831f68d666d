"""Quantised models on llama.cpp, for CPUs and Apple hardware. Nothing here imports torch."""
