"""Builds the services from settings, and serves them over gRPC and HTTP."""
