"""The level meter, which rates words, grammar and whole texts against JLPT and CEFR levels."""
