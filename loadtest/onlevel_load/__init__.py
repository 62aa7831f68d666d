"""`onlevel load`: load tests that operators run against a running server."""
