"""The Python client for onlevel."""
