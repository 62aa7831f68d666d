"""The level meter: the one place that knows how hard a word is."""
