"""Measures onlevel: the quality of its control and its speed."""
