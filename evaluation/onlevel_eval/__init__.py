"""`onlevel eval`: what control does to the truth and the difficulty of replies."""
