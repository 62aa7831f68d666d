"""English: words by CEFR level, and grammar."""
