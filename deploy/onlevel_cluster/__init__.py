"""Runs the three services as replicas on a Ray cluster."""
