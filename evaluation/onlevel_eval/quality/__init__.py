"""What control does to a model's replies: generating them, measuring them, reporting."""
