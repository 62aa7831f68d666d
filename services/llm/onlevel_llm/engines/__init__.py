"""One folder for each engine. Its `engine.py` has `load(name, settings)`, which returns a Model."""
