"""Load tests for a running server, and benchmarks of the engine."""
