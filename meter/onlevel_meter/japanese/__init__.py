"""Japanese: words by JLPT level, and grammar."""
