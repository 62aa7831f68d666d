"""`onlevel bench`: the benchmarks behind docs/performance.md. They need no server."""
