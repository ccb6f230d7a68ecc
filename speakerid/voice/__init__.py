"""Voice-disorder classifiers for sustained vowels."""
