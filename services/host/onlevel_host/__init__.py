"""Builds the services from settings and puts them on the network."""
